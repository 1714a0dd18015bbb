"""Finite-state strategies as data, which the fast engines run and the solvers solve."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ipd_env._match.batch_view import BatchView
from ipd_env._match.setting import Setting
from ipd_env._players.policy import faster_form
from ipd_env._players.seating import blaming
from ipd_env._support.errors import InputError
from ipd_env._support.random import uniform


@dataclass(frozen=True, eq=False)
class StateTable:
    """A strategy with a finite number of states, as arrays. It starts in state 0.

    In each round, one uniform draw picks the first branch whose cut lies above it. A state that leaves
    nothing to chance needs only one branch, with a cut of 1.

    Attributes:
        cuts: [state, branch]: the cumulative chance of the branches, which rises to exactly 1.
        actions: [state, branch]: the intended move.
        successors: [state, branch, own executed move, opponent's executed move]: the next state.
    """

    cuts: NDArray[np.float64]
    actions: NDArray[Any]
    successors: NDArray[Any]

    def __post_init__(self) -> None:
        for name, dtype in (("cuts", np.float64), ("actions", np.int8), ("successors", np.int32)):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), dtype))
        shapes = (self.cuts.ndim, self.successors.ndim, self.actions.shape, self.successors.shape[:2])
        if shapes != (2, 4, self.cuts.shape, self.cuts.shape) or not self.successors.size:
            raise InputError("a state table needs cuts[S, B], actions[S, B] and successors[S, B, own, other]")
        moves = self.successors.shape[2]
        if not ((self.probabilities >= 0).all() and (self.cuts[:, -1] == 1).all()):
            raise InputError("each state's cuts must rise from 0 to exactly 1")
        for values, count in ((self.actions, moves), (self.successors, len(self.cuts))):
            if values.min() < 0 or values.max() >= count:
                raise InputError("a state table names a move or a state that doesn't exist")

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """[state, branch]: the chance of each branch."""
        return np.diff(self.cuts, axis=1, prepend=0.0)

    @cached_property
    def as_lists(self) -> tuple[Any, Any, Any]:
        """Cuts, actions and successors as nested lists, which are faster one entry at a time."""
        return self.cuts.tolist(), self.actions.tolist(), self.successors.tolist()


@runtime_checkable
class TabularPolicy(Protocol):
    """A player that can give its state table, or None if its states aren't finite in this setting."""

    def table(self, setting: Setting) -> StateTable | None:
        """The table for this game and seat, which must play as `act` does, or None."""


def table_of(policy: object, setting: Setting) -> StateTable | None:
    """The policy's state table, checked against the game's moves, or None if it has none here."""
    make_table = faster_form(policy, "table")
    if not make_table or not setting.rules.table:
        return None
    with blaming(setting.me.name, "when asked for its table"):
        table = make_table(setting)
    if not isinstance(table, StateTable):
        return None
    counts, seat = setting.rules.action_counts, setting.seat
    if table.successors.shape[2:] != (counts[seat], counts[1 - seat]):
        raise InputError(f"{setting.me.name}'s state table doesn't have the moves of {setting.rules.game}")
    return table


class TableActor:
    """Plays tables in many matches at once. `choice` gives each row's key in `tables` as its match begins."""

    def __init__(self, tables: Mapping[int, StateTable], choice: NDArray[np.intp]) -> None:
        offsets = np.cumsum([0, *(len(table.cuts) for table in tables.values())])[:-1]
        branches = max(table.cuts.shape[1] for table in tables.values())
        parts = [
            [_widened(array, branches) for array in (table.cuts, table.actions, table.successors + offset)]
            for table, offset in zip(tables.values(), offsets, strict=True)
        ]
        self._cuts, self._actions, self._successors = map(np.concatenate, zip(*parts, strict=True))
        self._starts = np.zeros(max(tables) + 1, np.intp)
        self._starts[list(tables)] = offsets
        self._choice = choice
        self._state, self._branch = np.zeros((2, len(choice)), np.intp)

    def act(self, views: BatchView) -> NDArray[np.int8]:
        """Each match's move, by the table that it was given."""
        rows = views.rows
        state = self._successors[self._state[rows], self._branch[rows], views.my_last, views.opponent_last]
        self._state[rows] = state = np.where(views.round > 0, state, self._starts[self._choice[rows]])
        if self._cuts.shape[1] > 1:
            draws = uniform(views.seed, views.round)
            self._branch[rows] = (draws[:, None] < self._cuts[state]).argmax(axis=1)
        return np.asarray(self._actions[state, self._branch[rows]])


def _widened(array: NDArray[Any], branches: int) -> NDArray[Any]:
    """The array with its last branch repeated. The copies have no chance of being drawn."""
    return array[:, np.minimum(np.arange(branches), array.shape[1] - 1)]
