"""What a policy sees, and does, in many matches at once."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ipd_env._games import tictactoe
from ipd_env._rules.rules import PublicRules

NO_MOVE = -1


@dataclass(frozen=True, slots=True)
class BatchView:
    """One seat's latest news from many matches, one array entry a match. Valid until the next step.

    `rows` indexes the arrays in which an actor keeps its own state. Last moves are -1 in round 0.
    """

    rules: PublicRules
    seat: int
    rows: slice | NDArray[np.intp]
    round: NDArray[np.int64]
    seed: NDArray[np.uint64]
    my_last: NDArray[np.int8]
    opponent_last: NDArray[np.int8]
    my_last_intended: NDArray[np.int8]
    _ticks: NDArray[Any]  # [seat, match]
    _marks: NDArray[np.int64]  # [seat, match]

    def __len__(self) -> int:
        return len(self.round)

    @property
    def my_score(self) -> NDArray[np.float64]:
        return np.asarray(self.rules._scoring.points(self._ticks[self.seat]))

    @property
    def opponent_score(self) -> NDArray[np.float64]:
        return np.asarray(self.rules._scoring.points(self._ticks[1 - self.seat]))

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """[match, action]: 1 where the action is legal."""
        if not self.rules._on_board:
            return np.ones((len(self), len(self.rules.payoffs)), np.int8)
        my_turn = (self.round % 2 == self.seat)[:, None]
        free = tictactoe.is_free((self._marks[0] | self._marks[1])[:, None], np.arange(tictactoe.CELLS))
        return np.hstack([free & my_turn, ~my_turn]).astype(np.int8)

    def take(self, positions: NDArray[np.intp]) -> "BatchView":
        """The view of some of these matches."""
        rows = positions if isinstance(self.rows, slice) else self.rows[positions]
        per_match = (self.round, self.seed, self.my_last, self.opponent_last, self.my_last_intended)
        taken: list[Any] = [array[..., positions] for array in (*per_match, self._ticks, self._marks)]
        return BatchView(self.rules, self.seat, rows, *taken)


class BatchActor(Protocol):
    """Acts for one seat in many matches.

    It is shown each round of a match once, in order, waiting turns included. Matches may be in
    different rounds, and one in round 0 is new: the actor clears what it held for that row.
    """

    def act(self, views: BatchView) -> NDArray[Any]: ...
