"""The policy that plays the minimax strategy."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from ipd_baselines._follower import Follower, Run
from ipd_baselines._library.board import Minimax
from ipd_baselines._solvers.cache import cached
from ipd_baselines._solvers.gap_game import GapGame
from ipd_baselines._solvers.stakes import Stakes
from ipd_env import BatchActor, Horizon, PublicRules, Setting, StateTable
from ipd_env._games import GAMES
from ipd_env.authoring import uniform

# The chance of each move, from the round and the gap.
_Strategy: TypeAlias = Callable[[int, int], Sequence[float]]

_MAX_TABLE_ROUNDS = 100
_LAST_ROUND = Horizon(1, 1)


class Perfect(Follower):
    """Plays to win, by the minimax strategy. Under a hidden horizon it treats each round as the last."""

    name = "perfect"
    games = tuple(GAMES)
    source = "Shapley (1953), Stochastic games"

    def __init__(self) -> None:
        super().__init__()

    def check_rules(self, rules: PublicRules) -> None:
        if not rules._on_board:
            _strategy(rules)

    def table(self, setting: Setting) -> StateTable | None:
        return None if setting.rules._on_board else _table(setting.rules)

    def batch(self, setting: Setting, size: int) -> BatchActor | None:
        return Minimax().batch(setting, size) if setting.rules._on_board else None

    def cell_chances(self, mine: int, theirs: int) -> dict[int, float]:
        return Minimax().cell_chances(mine, theirs)

    def begin(self, setting: Setting, seed: int) -> Run:
        if setting.rules._on_board:
            return Minimax().begin(setting, seed)
        return _GapRun(setting.rules, seed)


class _GapRun:
    def __init__(self, rules: PublicRules, seed: int) -> None:
        self._strategy, self._steps = _strategy(rules), Stakes(rules).steps.tolist()
        self._seed, self._gap = seed, 0

    def choose(self, round: int) -> int:
        return bisect_right(_cuts(self._strategy(round, self._gap)), uniform(self._seed, round))

    def observe(self, own: int, opponent: int, intended: int) -> None:
        self._gap += self._steps[own][opponent]


def _strategy(rules: PublicRules) -> _Strategy:
    stakes = Stakes(rules)
    if not stakes.twist_turns_games:
        chances = _steady_strategy(stakes)
        return lambda round, gap: chances
    game = cached(("perfect", rules), lambda: GapGame(rules, rules.horizon or _LAST_ROUND))
    return lambda round, gap: list(game.position(round, gap).strategy.values())


def _steady_strategy(stakes: Stakes) -> list[float]:
    """When a wider lead never hurts, one strategy is optimal in every state, whatever the horizon."""
    if len(stakes.moves) > 2:
        return [1 / len(stakes.moves) for _ in stakes.moves]
    gains = stakes.execution @ (stakes.scoring.sign * stakes.steps).sum(axis=1)
    best = max(stakes.moves, key=lambda move: (gains[move], stakes.blind_scores[move]))
    return [float(move == best) for move in stakes.moves]


def _cuts(chances: Sequence[float]) -> list[float]:
    return [*accumulate(chances[:-1]), 1.0]


@lru_cache(maxsize=64)
def _table(rules: PublicRules) -> StateTable | None:
    """A state for each round and gap, or a single state where neither matters."""
    stakes, strategy = Stakes(rules), _strategy(rules)
    length = 1
    if stakes.twist_turns_games:
        if rules.horizon is None or rules.horizon.high is None or rules.horizon.high > _MAX_TABLE_ROUNDS:
            return None
        length = rules.horizon.high
    states = [(round, gap) for round in range(length) for gap in range(-round, round + 1)]
    # In this order, (round, gap) is state round² + round + gap.
    successors = [
        (round + 1) * (round + 2) + gap + stakes.steps if round + 1 < length else stakes.steps * 0
        for round, gap in states
    ]
    return StateTable(
        np.array([_cuts(strategy(round, gap)) for round, gap in states]),
        np.tile(np.array(stakes.moves), (len(states), 1)),
        np.array(successors)[:, None].repeat(len(stakes.moves), axis=1),
    )
