"""What a policy sees, and does, in many matches at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ipd_env._games.graph import StateGraph
from ipd_env._games.turns import TurnState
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
    _states: NDArray[np.intp]  # numbers in the graph
    _graph: StateGraph | None = None

    def __len__(self) -> int:
        return len(self.round)

    @property
    def my_score(self) -> NDArray[np.float64]:
        """This seat's raw total in each match."""
        return np.asarray(self.rules.scoring.points(self._ticks[self.seat]))

    @property
    def opponent_score(self) -> NDArray[np.float64]:
        """The opponent's raw total in each match."""
        return np.asarray(self.rules.scoring.points(self._ticks[1 - self.seat]))

    @property
    def action_mask(self) -> NDArray[np.int8]:
        """[match, action]: 1 where the action is legal."""
        if self._graph is None:
            return np.ones((len(self), self.rules.action_counts[self.seat]), np.int8)
        return np.asarray(self._graph.masks[self._states, self.seat])

    @property
    def waiting(self) -> NDArray[np.bool_]:
        """Where it is the other seat's turn, so that this one can only pass."""
        if self._graph is None:
            return np.zeros(len(self), np.bool_)
        return np.asarray(self._graph.mover[self._states] != self.seat)

    def by_state(self, function: Callable[[TurnState], Any]) -> NDArray[Any]:
        """In a game of turns, the function's value for each match. It is asked once for each state."""
        assert self._graph is not None
        numbers, inverse = np.unique(self._states, return_inverse=True)
        return np.asarray(
            np.array([function(self._graph.states[each]) for each in numbers.tolist()])[inverse]
        )

    def take(self, positions: NDArray[np.intp]) -> "BatchView":
        """The view of some of these matches."""
        rows = positions if isinstance(self.rows, slice) else self.rows[positions]
        per_match = (self.round, self.seed, self.my_last, self.opponent_last, self.my_last_intended)
        taken: list[Any] = [array[..., positions] for array in (*per_match, self._ticks, self._states)]
        taken.append(self._graph)
        return BatchView(self.rules, self.seat, rows, *taken)


class BatchActor(Protocol):
    """Acts for one seat in many matches.

    It is shown each round of a match once, in order, waiting turns included. Matches may be in
    different rounds, and one in round 0 is new: the actor clears what it held for that row.
    """

    def act(self, views: BatchView) -> NDArray[Any]:
        """An integer array with an action for each match, which is the game's pass where the seat waits."""
