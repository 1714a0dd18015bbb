"""Two state tables in play, as one Markov chain over the pairs of states that they can reach."""

from collections import defaultdict
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ipd_baselines._solvers.limits import UnsolvableError
from ipd_env import Rules, StateTable

MAX_TRANSITIONS = 2_000_000

# An executed move, the next state for each move of the opponent's, and the chance of both.
_Way = tuple[int, tuple[int, ...], float]


class Chain:
    """It starts in state 0. Transition i is one way for a round to go: from `sources[i]` to `targets[i]`,
    with `chances[i]`, paying `points[i, seat]` and adding `gaps[i]` ticks to seat 0's lead.
    """

    def __init__(self, tables: tuple[StateTable, StateTable], rules: Rules) -> None:
        first, second = (_Side(tables[seat], rules.noise_model.chances(seat)) for seat in (0, 1))
        ways_of_first, ways_of_second = cache(first.ways), cache(second.ways)
        pairs, numbers = [(0, 0)], {(0, 0): 0}
        links: list[tuple[int, int, int, int]] = []
        chances: list[float] = []
        for source, (state, other_state) in enumerate(pairs):
            ways, other_ways = ways_of_first(state), ways_of_second(other_state)
            if len(links) + len(ways) * len(other_ways) > MAX_TRANSITIONS:
                raise UnsolvableError(
                    f"these two players' states have more than {MAX_TRANSITIONS:,} transitions between them"
                )
            for (move, after, chance), (reply, other_after, other_chance) in product(ways, other_ways):
                pair = after[reply], other_after[move]
                if (target := numbers.setdefault(pair, len(pairs))) == len(pairs):
                    pairs.append(pair)
                links.append((source, target, move, reply))
                chances.append(chance * other_chance)
        self.size, self.chances = len(pairs), np.array(chances)
        self.sources, self.targets, moves, replies = np.array(links).T
        gains = [np.array(table, rules.scoring.dtype) for table in rules.scoring.gains]
        ticks = np.stack([gains[0][moves, replies], gains[1][replies, moves]], axis=1)
        self.points, self.gaps = rules.scoring.points(ticks), ticks[:, 0] - ticks[:, 1]

    def forward(self, only: NDArray[np.bool_] | slice = slice(None)) -> "csr_array[np.float64]":
        """[target, source]: the matrix that takes the chances of the states one round on."""
        entries = self.chances[only], (self.targets[only], self.sources[only])
        return csr_array(entries, shape=(self.size, self.size))

    def round_points(self) -> NDArray[np.float64]:
        """[state, seat]: what the coming round is expected to pay."""
        points = np.zeros((self.size, 2))
        np.add.at(points, self.sources, self.chances[:, None] * self.points)
        return points


class _Side:
    def __init__(self, table: StateTable, noise: list[list[Fraction]]) -> None:
        self._table, self._branch_chances = table, table.probabilities
        self._noise = [[(move, float(chance)) for move, chance in enumerate(row) if chance] for row in noise]

    def ways(self, state: int) -> list[_Way]:
        merged: dict[tuple[int, tuple[int, ...]], float] = defaultdict(float)
        for branch in np.flatnonzero(self._branch_chances[state]):
            for move, chance in self._noise[self._table.actions[state, branch]]:
                after = tuple(self._table.successors[state, branch, move].tolist())
                merged[move, after] += chance * float(self._branch_chances[state, branch])
        return [(move, after, chance) for (move, after), chance in merged.items()]
