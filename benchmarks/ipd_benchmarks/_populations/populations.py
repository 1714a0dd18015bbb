"""The living members, and the fitness that each has earned against its neighbours."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._populations.graphs import Graph, complete_graph
from ipd_benchmarks._populations.meetings import Floats, MeetingPayoffs
from ipd_benchmarks._records.generations import Kinds

_EVERYONE = slice(None)
# Sums that differ only by rounding are ties.
_ROUNDING = 1e-10


class Population(ABC):
    """`kinds` has the kind of each member. Fitness is its mean payoff, or with `adds_up` their sum."""

    def __init__(
        self, kinds: Kinds, meetings: MeetingPayoffs, opponents: NDArray[np.intp], adds_up: bool
    ) -> None:
        self.kinds, self.size, self._meetings = kinds, len(kinds), meetings
        self._weights = np.ones(self.size) if adds_up else 1 / np.maximum(opponents, 1)
        self._most_counted = int(opponents.max()) if adds_up else 1

    @abstractmethod
    def play(self) -> None:
        """Every member meets all of its neighbours."""

    @abstractmethod
    def convert(self, member: int, kind: int) -> None:
        """The member takes another kind, and will meet its neighbours again."""

    @abstractmethod
    def _totals(self, members: Any) -> Floats: ...

    def fitness(self, members: Any = _EVERYONE) -> Floats:
        return np.asarray(self._totals(members) * self._weights[members])

    def ranks(self, fitness: Floats) -> NDArray[np.intp]:
        """From 0 for the least fit, and equal for ties."""
        values, positions = np.unique(fitness, return_inverse=True)
        tolerance = _ROUNDING * self._meetings.largest_payoff * self._most_counted
        return np.cumsum(np.diff(values, prepend=values[0]) > tolerance, dtype=np.intp)[positions]

    def neighbours_of(self, members: NDArray[np.intp], draws: Floats) -> NDArray[np.intp]:
        """A neighbour of each, drawn evenly. One that has none gets itself."""
        others = (draws * (self.size - 1)).astype(np.intp)
        return others + (others >= members)

    def replaced_by(self, parent: int, draw: float) -> int:
        """Where all meet all, a child may replace anyone, its parent too."""
        return int(draw * self.size)

    def highest_around(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        """For each member, the highest among itself and its neighbours."""
        return np.full(self.size, values.max())

    def parents_fitness(self) -> Floats:
        """Fitness, but minus infinity for a member with nowhere to put a child."""
        return self.fitness()


class Counted(Population):
    """All meet all and every match is certain, so the counts of the kinds say everything."""

    def __init__(self, kinds: Kinds, meetings: MeetingPayoffs, self_play: bool, adds_up: bool) -> None:
        super().__init__(kinds, meetings, np.full(len(kinds), len(kinds) - 1 + self_play), adds_up)
        self._self_play = self_play
        self._counts = np.bincount(kinds)
        self._by_kind: Floats | None = None

    def play(self) -> None:
        self._counts = np.bincount(self.kinds, minlength=self._meetings.kinds)
        self._by_kind = self._sum_by_kind()

    def convert(self, member: int, kind: int) -> None:
        self._counts[self.kinds[member]] -= 1
        self._counts[kind] += 1
        self.kinds[member], self._by_kind = kind, None

    def _totals(self, members: Any) -> Floats:
        if self._by_kind is None:
            self._by_kind = self._sum_by_kind()
        return np.asarray(self._by_kind[self.kinds[members]])

    def _sum_by_kind(self) -> Floats:
        alive = np.flatnonzero(self._counts)
        opponents = self._counts[alive] - np.eye(len(alive)) * (not self._self_play)
        own, other = np.nonzero(opponents)
        payoffs = self._meetings.hold(alive[own], alive[other])[0]
        return np.bincount(alive[own], payoffs * opponents[own, other], len(self._counts)).astype(float)


class Linked(Population):
    """Each edge of a graph holds what its two members last earned from each other."""

    def __init__(
        self, kinds: Kinds, meetings: MeetingPayoffs, graph: Graph, self_play: bool, adds_up: bool
    ) -> None:
        loops = np.arange(graph.size) if self_play else graph.loops
        self._ends = np.hstack([graph.edges, [loops, loops]])
        self._first_loop = graph.edges.shape[1]
        # A member's entries are its edges, and then its loop if it has one.
        owners = np.concatenate([*graph.edges, loops])
        order = np.argsort(owners, kind="stable")
        self._edges = np.concatenate([np.arange(self._first_loop), np.arange(self._ends.shape[1])])[order]
        self._others = np.concatenate([*graph.edges[::-1], loops])[order]
        opponents = np.bincount(owners, minlength=graph.size)
        self._starts = np.concatenate([[0], np.cumsum(opponents)])
        self._degrees = np.bincount(graph.edges.ravel(), minlength=graph.size)
        self._payoffs, self._sums = np.zeros(self._ends.shape), np.zeros(graph.size)
        self._converts: set[int] = set()
        self._stale = np.zeros(graph.size, bool)
        super().__init__(kinds, meetings, opponents, adds_up)

    def play(self) -> None:
        self._payoffs = self._meetings.hold(*self.kinds[self._ends])
        self._payoffs[:, self._first_loop :] /= 2  # one member has both seats
        self._sums = np.bincount(self._ends.ravel(), self._payoffs.ravel(), self.size).astype(float)
        self._converts.clear()
        self._stale[:] = False

    def convert(self, member: int, kind: int) -> None:
        self.kinds[member] = kind
        self._converts.add(member)
        if len(others := self._others[self._entries_of(member)]):
            self._stale[member] = self._stale[others] = True

    def _entries_of(self, member: int) -> slice:
        return slice(self._starts[member], self._starts[member + 1])

    def _totals(self, members: Any) -> Floats:
        # Converts play only when a fitness depends on one of them, and then all together, which is quicker.
        if self._stale[members].any():
            theirs = [self._edges[self._entries_of(convert)] for convert in self._converts]
            edges = np.unique(np.concatenate(theirs))
            ends = self._ends[:, edges]
            payoffs = self._meetings.hold(*self.kinds[ends]) / np.where(edges < self._first_loop, 1, 2)
            np.add.at(self._sums, ends, payoffs - self._payoffs[:, edges])
            self._payoffs[:, edges], self._stale[ends] = payoffs, False
            self._converts.clear()
        return np.asarray(self._sums[members])


class OnGraph(Linked):
    def neighbours_of(self, members: NDArray[np.intp], draws: Floats) -> NDArray[np.intp]:
        entries = self._starts[members] + (draws * self._degrees[members]).astype(np.intp)
        return np.where(self._degrees[members], self._others.take(entries, mode="clip"), members)

    def replaced_by(self, parent: int, draw: float) -> int:
        return int(self._others[self._starts[parent] + int(draw * self._degrees[parent])])

    def highest_around(self, values: NDArray[np.int64]) -> NDArray[np.int64]:
        highest, linked = values.copy(), np.flatnonzero(np.diff(self._starts))
        highest[linked] = np.maximum.reduceat(values[self._others], self._starts[linked])
        return np.maximum(highest, values)

    def parents_fitness(self) -> Floats:
        return np.where(self._degrees, self.fitness(), -np.inf)


def population_on(
    graph: Graph | None, kinds: Kinds, meetings: MeetingPayoffs, self_play: bool, adds_up: bool
) -> Population:
    if graph:
        return OnGraph(kinds, meetings, graph, self_play, adds_up)
    if meetings.are_certain:
        return Counted(kinds, meetings, self_play, adds_up)
    return Linked(kinds, meetings, complete_graph(len(kinds)), self_play, adds_up)
