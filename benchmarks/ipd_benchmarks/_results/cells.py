"""Matches summed for each player against each opponent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._results.records import Records
from ipd_env import Rules


class Cells:
    """Arrays are [player, opponent]. A match against oneself counts once, as a draw at its mean score."""

    def __init__(self, records: Records, rules: Rules) -> None:
        self._size = size = len(records.catalog.players)
        first, second = records.player
        self._cell = first.astype(np.intp) * size + second
        scores = list(records.scores)
        if (alone := first == second).any():
            scores = [np.where(alone, records.scores.mean(axis=0), seat) for seat in scores]
        in_first_seat = self._sum(None)
        self.counts = self._both(in_first_seat, in_first_seat).astype(np.int64)
        self.rounds = self._both(*[self._sum(records.rounds)] * 2)
        self.wins = (self._sum(records.outcome > 0) + self._sum(records.outcome < 0).T).astype(np.int64)
        np.fill_diagonal(self.wins, 0)

        # Measured from one of its own scores, a cell of equal scores has exactly that mean and no spread.
        origin = np.zeros((size, size))
        other_way = second.astype(np.intp) * size + first
        origin.ravel()[self._cell], origin.ravel()[other_way] = scores
        shifted = (scores[0] - origin.take(self._cell), scores[1] - origin.take(other_way))
        totals = [self._sum(seat) for seat in shifted]
        offsets = self._both(*totals) / np.maximum(self.counts, 1)
        squares = self._both(*(self._sum(seat**2) for seat in shifted))
        self.squares = np.maximum(squares - offsets**2 * self.counts, 0)
        if rules._on_board:  # moving first helps, so the seats weigh the same even after an odd count
            by_seat = [total / np.maximum(in_first_seat, 1) for total in totals]
            offsets = np.where(in_first_seat * in_first_seat.T > 0, (by_seat[0] + by_seat[1].T) / 2, offsets)
        self.means = origin + offsets

    def _sum(self, values: NDArray[Any] | None) -> NDArray[Any]:
        """[seat 0's player, seat 1's player]"""
        return np.bincount(self._cell, values, self._size**2).reshape(self._size, self._size)

    def _both(self, as_first: NDArray[Any], as_second: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray((as_first + as_second.T) / (1 + np.eye(self._size)))
