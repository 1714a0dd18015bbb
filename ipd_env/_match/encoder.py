"""The array observation, a pure function of a view."""

import struct
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from ipd_env._games.game import Game
from ipd_env._games.registry import find_game
from ipd_env._games.turns import TurnGame
from ipd_env._match.view import View
from ipd_env._rules.rules import PublicRules, Rules
from ipd_env._support.errors import InputError
from ipd_env._support.random import ScalarOrArray

FEATURES = ("progress", "last_round_chance", "lead", "lead_sign", "slipped")
# Without a known cap, progress is one half after this many rounds.
_HALFWAY_ROUNDS = 20
# The lead feature is one half at this many rounds' worth of the widest payoff gap.
_HALFWAY_LEAD = 5
_REMEMBERED_FEATURES = 2**15
_PACK_FEATURES = struct.Struct(f"={len(FEATURES)}f").pack
FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True)
class Encoder:
    """Turns views into float32 arrays. A trained policy keeps its own, whatever the environment's `memory`.

    Matrix games: `memory` rounds, newest first, each as my move then the opponent's, one-hot (zeros before
    the first round), then `FEATURES`, and my seat if the seats differ. Games of turns: the game's own
    features, and whether it is my turn.
    """

    game: str
    memory: int = 4
    # The game itself, where its name doesn't tell the size of an observation.
    definition: Game | None = field(default=None, kw_only=True, repr=False, compare=False)
    version: ClassVar[int] = 1

    @classmethod
    def for_rules(cls, rules: Rules | PublicRules) -> "Encoder":
        return cls(rules.game, rules.memory, definition=rules.definition)

    @property
    def size(self) -> int:
        game = self._game
        if isinstance(game, TurnGame):
            return len(game.observe(game.first_state(), 0))
        widest = max(len(game.actions_of(seat)) for seat in (0, 1))
        return self.memory * 2 * widest + len(FEATURES) + (0 if game.symmetric else 1)

    def space(self) -> Box:
        return Box(-1.0, 1.0, (self.size,), np.float32)

    def check_rules(self, rules: PublicRules) -> None:
        if rules.game != self.game:
            raise InputError(f"an encoder for {self.game} can't read {rules.game}")
        if rules.definition is not self.definition and _form(rules.definition) != _form(self._game):
            raise InputError(f"an encoder for {_form(self._game)} can't read {_form(rules.definition)}")

    def encode(self, view: View) -> NDArray[np.float32]:
        self.check_rules(view.rules)
        if (game := view.rules.turns) and (state := view.state):
            return np.array(game.observe(state, view.seat), np.float32)
        layout = layout_for(view.rules, self.memory, view.seat)
        window = layout.empty_window
        start = max(0, view.round - self.memory)
        for own, other in zip(view.my_moves[start:], view.opponent_moves[start:], strict=True):
            window = (layout.one_hot[own][other] + window)[: len(window)]
        slipped = view.round > 0 and view.my_moves[-1] != view.my_intended[-1]
        mine, theirs = view.ticks
        return np.frombuffer(window + layout.features(view.round, mine - theirs, slipped), FLOAT32)

    @property
    def _game(self) -> Game:
        return self.definition or find_game(self.game)


@lru_cache(maxsize=64)
def _form(game: Game) -> str:
    """What must be the same for two variants of a game to have observations and actions alike."""
    if isinstance(game, TurnGame):
        return (
            f"a game of {len(game.moves)} moves and {len(game.observe(game.first_state(), 0)) - 1} features"
        )
    kind = "a symmetric" if game.symmetric else "an asymmetric"
    return f"{kind} table of {len(game.actions_of(0))} by {len(game.actions_of(1))} moves"


class Layout:
    """A matrix game's observation for one seat, as ready float32 bytes: a window, then features."""

    def __init__(self, rules: PublicRules, memory: int, seat: int) -> None:
        self._arguments = (rules, memory, seat)
        self._horizon = rules.horizon
        self._cap = rules.horizon.high if rules.horizon else None
        self._sign = rules.scoring.sign
        payoffs = [payoff for matrix in rules.scoring.gains for row in matrix for payoff in row]
        self._halfway_lead = _HALFWAY_LEAD * (max(payoffs) - min(payoffs)) or 1
        self._seat = b"" if rules.definition.symmetric else np.float32(seat).tobytes()
        moves = [row.tobytes() for row in np.eye(max(rules.action_counts), dtype=np.float32)]
        self.one_hot = [[bytearray(own + other) for other in moves] for own in moves]
        self.empty_window = bytearray(memory * len(self.one_hot[0][0]))
        self.features = lru_cache(_REMEMBERED_FEATURES)(self._features)

    def clock(self, round: ScalarOrArray) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Progress, and the chance that the coming round is the last, as far as players know."""
        progress = round / (self._cap or round + _HALFWAY_ROUNDS)
        return progress, self._horizon.hazard(round) if self._horizon else 0.0

    def squash(self, gap: ScalarOrArray) -> ScalarOrArray:
        """My total minus the opponent's, in ticks, as a lead between -1 and 1."""
        return self._sign * gap / (abs(gap) + self._halfway_lead)

    def _features(self, round: int, gap: int, slipped: bool) -> bytes:
        lead = self.squash(gap)
        return _PACK_FEATURES(*self.clock(round), lead, (lead > 0) - (lead < 0), slipped) + self._seat

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_for, self._arguments


def layout_for(rules: PublicRules, memory: int, seat: int) -> Layout:
    return _layout(rules, memory, 0 if rules.definition.symmetric else seat)


_layout = lru_cache(maxsize=16)(Layout)
