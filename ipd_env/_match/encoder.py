"""The array observation, a pure function of a view."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from ipd_env._games import find_game, tictactoe
from ipd_env._match.view import View
from ipd_env._rules.rules import PublicRules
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

    Repeated games: `memory` rounds, newest first, each as my move then the opponent's, one-hot (zeros
    before the first round), and then `FEATURES`. Tic-tac-toe: my cells, the opponent's, and my turn.
    """

    game: str
    memory: int = 4
    version: ClassVar[int] = 1

    @property
    def size(self) -> int:
        game = find_game(self.game)
        if game.payoffs is None:
            return 2 * tictactoe.CELLS + 1
        return self.memory * 2 * len(game.actions) + len(FEATURES)

    def space(self) -> Box:
        return Box(-1.0, 1.0, (self.size,), np.float32)

    def check_rules(self, rules: PublicRules) -> None:
        if rules.game != self.game:
            raise InputError(f"an encoder for {self.game} can't read {rules.game}")

    def encode(self, view: View) -> NDArray[np.float32]:
        self.check_rules(view.rules)
        if view.rules._on_board:
            marks = view._marks
            features = board_features(marks[view.seat], marks[1 - view.seat], view.round % 2 == view.seat)
            return np.array(features, np.float32)
        layout = layout_for(view.rules, self.memory)
        window = layout.empty_window
        start = max(0, view.round - self.memory)
        for own, other in zip(view.my_moves[start:], view.opponent_moves[start:], strict=True):
            window = (layout.one_hot[own][other] + window)[: len(window)]
        slipped = view.round > 0 and view.my_moves[-1] != view.my_intended[-1]
        gap = view._moment[2] - view._moment[3]
        return np.frombuffer(window + layout.features(view.round, gap, slipped), FLOAT32)


def board_features(mine: ScalarOrArray, theirs: ScalarOrArray, my_turn: ScalarOrArray) -> list[Any]:
    return [marks >> cell & 1 for marks in (mine, theirs) for cell in range(tictactoe.CELLS)] + [my_turn]


class Layout:
    """A repeated game's observation under given rules, as ready float32 bytes: a window, then features."""

    def __init__(self, rules: PublicRules, memory: int) -> None:
        self._arguments = (rules, memory)
        self._horizon = rules.horizon
        self._cap = rules.horizon.high if rules.horizon else None
        self._sign = rules._scoring.sign
        payoffs = [payoff for row in rules._scoring.payoffs for payoff in row]
        self._halfway_lead = _HALFWAY_LEAD * (max(payoffs) - min(payoffs)) or 1
        moves = [row.tobytes() for row in np.eye(len(rules.payoffs), dtype=np.float32)]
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
        return _PACK_FEATURES(*self.clock(round), lead, (lead > 0) - (lead < 0), slipped)

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_for, self._arguments


@lru_cache(maxsize=16)
def layout_for(rules: PublicRules, memory: int) -> Layout:
    return Layout(rules, memory)
