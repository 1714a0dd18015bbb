"""The array observation, a pure function of a view."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from ipd_env._errors import InputError
from ipd_env._games import find_game, tictactoe
from ipd_env._random import ScalarOrArray
from ipd_env._rules import PublicRules
from ipd_env._view import View

FEATURES = ("progress", "last_round_chance", "lead", "lead_sign", "slipped")
# Without a known cap, progress is one half after this many rounds.
_HALFWAY_ROUNDS = 20
# The lead feature is one half at this many rounds' worth of the widest payoff gap.
_HALFWAY_LEAD = 5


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
        return layout.pack(window, layout.clock(view.round), view._moment[2] - view._moment[3], slipped)


def board_features(mine: ScalarOrArray, theirs: ScalarOrArray, my_turn: ScalarOrArray) -> list[Any]:
    return [marks >> cell & 1 for marks in (mine, theirs) for cell in range(tictactoe.CELLS)] + [my_turn]


class Layout:
    """A repeated game's observation under given rules. The history is kept as ready float32 bytes."""

    def __init__(self, rules: PublicRules, memory: int) -> None:
        self._arguments = (rules, memory)
        self._horizon = rules.horizon
        self._cap = rules.horizon.high if rules.horizon else None
        self._sign = rules._scoring.sign
        payoffs = [payoff for row in rules._scoring.payoffs for payoff in row]
        self._halfway_lead = _HALFWAY_LEAD * (max(payoffs) - min(payoffs)) or 1
        moves = [row.tobytes() for row in np.eye(len(rules.payoffs), dtype=np.float32)]
        self.one_hot = [[own + other for other in moves] for own in moves]
        self.empty_window = bytes(memory * len(self.one_hot[0][0]))
        self._size = Encoder(rules.game, memory).size
        self._write = struct.Struct(f"={len(self.empty_window)}s{len(FEATURES)}f").pack_into

    def clock(self, round: ScalarOrArray) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Progress, and the chance that the coming round is the last, as far as players know."""
        progress = round / (self._cap or round + _HALFWAY_ROUNDS)
        return progress, self._horizon.hazard(round) if self._horizon else 0.0

    def squash(self, gap: ScalarOrArray) -> ScalarOrArray:
        """My total minus the opponent's, in ticks, as a lead between -1 and 1."""
        return self._sign * gap / (abs(gap) + self._halfway_lead)

    def pack(self, window: bytes, clock: tuple[float, float], gap: int, slipped: bool) -> NDArray[np.float32]:
        lead = self.squash(gap)
        observation = np.empty(self._size, np.float32)
        self._write(observation, 0, window, clock[0], clock[1], lead, (lead > 0) - (lead < 0), slipped)  # type: ignore[arg-type]
        return observation

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_for, self._arguments


@lru_cache(maxsize=64)
def layout_for(rules: PublicRules, memory: int) -> Layout:
    return Layout(rules, memory)
