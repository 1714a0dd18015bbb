"""Players of any matrix game that look back one round at most."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._tabular import TablePlayer, automaton_table, move_counts
from ipd_env import InputError, PublicRules, Setting, StateTable
from ipd_env.authoring import Needs
from ipd_env.support import brief

# What the players of any table are listed under.
MATRIX_GAMES = ("battle_of_the_sexes", "matrix")


def signed_gains(rules: PublicRules, seat: int) -> NDArray[Any]:
    """[own move, opponent's move] payoffs as whole numbers, so that ties are exact. More is better."""
    scoring = rules.scoring
    return np.asarray(scoring.sign * np.array(scoring.gains[seat], scoring.dtype))


class Always(TablePlayer):
    """Makes the same move every round: move is its name, or else its index."""

    name = "always"
    games = MATRIX_GAMES
    deterministic = True
    source = "this package, as the plainest control"

    def __init__(self, move: str | float = 0) -> None:
        if isinstance(move, np.generic):
            move = move.item()
        if isinstance(move, bool) or not isinstance(move, str | int | float):
            raise InputError(
                f"move must be a move's name, in quotes if need be, or an index: not {brief(move)}"
            )
        self._move = move
        super().__init__(move=move)

    def check_rules(self, rules: PublicRules) -> None:
        super().check_rules(rules)
        if self._index(rules, 0) is None and self._index(rules, 1) is None:
            raise self._refusal(rules, 0)

    def build_table(self, setting: Setting) -> StateTable:
        index, (moves, replies) = self._index(setting.rules, setting.seat), move_counts(setting)
        if index is None:
            raise self._refusal(setting.rules, setting.seat)
        return automaton_table([index], [[0] * replies], moves)

    def _index(self, rules: PublicRules, seat: int) -> int | None:
        names = [name.casefold() for name in rules.actions_of(seat)]
        if (wanted := str(self._move).strip().casefold()) in names:
            return names.index(wanted)
        return self._move if isinstance(self._move, int) and 0 <= self._move < len(names) else None

    def _refusal(self, rules: PublicRules, seat: int) -> InputError:
        names = rules.actions_of(seat)
        return InputError(
            f"{self.name} can't play {brief(self._move)} from seat {seat} of {rules.game}: choose from "
            f"{', '.join(names)}, or an index from 0 to {len(names) - 1}"
        )


class Copycat(TablePlayer):
    """Makes the first move listed, then copies the opponent's last move."""

    name = "copycat"
    needs = Needs(
        "matrix games whose seats have as many moves as each other",
        lambda rules: bool(rules.table and len(set(rules.action_counts)) == 1),
    )
    games = MATRIX_GAMES
    deterministic = True
    source = "tit-for-tat, by Rapoport, in Axelrod (1980), Effective choice in the prisoner's dilemma"

    def __init__(self) -> None:
        super().__init__()

    def build_table(self, setting: Setting) -> StateTable:
        moves = range(move_counts(setting)[0])
        return automaton_table(moves, [moves] * len(moves), len(moves))


class BestReply(TablePlayer):
    """Makes the move that does best against the opponent's last one. Ties are drawn."""

    name = "best_reply"
    games = MATRIX_GAMES
    source = "Cournot (1838), Recherches sur les principes mathématiques de la théorie des richesses"

    def __init__(self) -> None:
        super().__init__()

    def build_table(self, setting: Setting) -> StateTable:
        return _best_reply_table(setting.rules, setting.seat)


@lru_cache(maxsize=32)
def _best_reply_table(rules: PublicRules, seat: int) -> StateTable:
    """State 0 answers an opponent who plays at random, and state 1 + m answers its move m."""
    gains = signed_gains(rules, seat)
    earned = np.vstack([gains.sum(axis=1), gains.T])
    is_best = earned == earned.max(axis=1, keepdims=True)
    ties = is_best.sum(axis=1, keepdims=True)
    branches = int(ties.max())
    cuts = np.minimum(np.arange(1, branches + 1) / ties, 1)
    actions = np.argsort(~is_best, axis=1, kind="stable")[:, :branches]
    successors = np.broadcast_to(np.arange(1, len(earned)), (len(earned), branches, *gains.shape))
    return StateTable(cuts, actions, successors)
