"""Matches summed for each player against each opponent."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.records import Records
from ipd_env import Rules

# Temporary arrays of this length stay in the processor's cache, however large the run.
_MATCHES_AT_A_TIME = 2**16


class Cells:
    """Arrays are [player, opponent]. A match against oneself counts once, as a draw at its mean score."""

    def __init__(self, records: Records, rules: Rules) -> None:
        self._size = size = len(records.catalog.players)
        # Measured from one of its own scores, a cell of equal scores has exactly that mean and no spread.
        origin = np.zeros(size * size)
        for _, cells, scores in self._pieces(records):
            origin[cells[0]], origin[cells[1]] = scores

        sums = np.zeros((8, size * size))  # each as [seat 0's player, seat 1's player]
        for rows, cells, scores in self._pieces(records):
            first, second = (scores[seat] - origin.take(cells[seat]) for seat in (0, 1))
            results = (records.outcome[rows] > 0, records.outcome[rows] < 0)
            summed = (None, records.rounds[rows], *results, first, second, first**2, second**2)
            for total, values in zip(sums, summed, strict=True):
                total += np.bincount(cells[0], values, size * size)
        played, rounds, won, lost, *totals, first_squares, second_squares = sums.reshape(8, size, size)

        self.counts, self.rounds = self._both(played, played).astype(np.int64), self._both(rounds, rounds)
        self.wins = (won + lost.T).astype(np.int64)
        np.fill_diagonal(self.wins, 0)
        offsets = self._both(*totals) / np.maximum(self.counts, 1)
        self.squares = np.maximum(self._both(first_squares, second_squares) - offsets**2 * self.counts, 0)
        if rules._on_board:  # moving first helps, so the seats weigh the same even after an odd count
            by_seat = [total / np.maximum(played, 1) for total in totals]
            offsets = np.where(played * played.T > 0, (by_seat[0] + by_seat[1].T) / 2, offsets)
        self.means = origin.reshape(size, size) + offsets

    def _pieces(self, records: Records) -> Iterator[tuple[slice, NDArray[np.intp], NDArray[np.float64]]]:
        """Some rows, with each seat's cell and score."""
        step = max(_MATCHES_AT_A_TIME, self._size**2)
        for start in range(0, len(records), step):
            rows = slice(start, start + step)
            players, scores = records.player[:, rows].astype(np.intp), records.scores[:, rows]
            if (alone := players[0] == players[1]).any():
                scores = np.where(alone, (scores[0] + scores[1]) / 2, scores)
            yield rows, players * self._size + players[::-1], scores

    def _both(self, as_first: NDArray[Any], as_second: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray((as_first + as_second.T) / (1 + np.eye(self._size)))
