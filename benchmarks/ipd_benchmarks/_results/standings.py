"""The table of players, best first."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._results.intervals import stratified_mean
from ipd_benchmarks._results.records import Records
from ipd_env import Rules

COLUMNS = [
    *("rank", "player", "mean_score", "ci_low", "ci_high", "score_per_round"),
    *("wins", "draws", "losses", "matches", "invalid_rate", "fallback_moves"),
]
# Means that differ only by the order of summing share a rank.
_RANK_DIGITS = 12


def standings(records: Records, rules: Rules) -> pd.DataFrame:
    """One arm's standings. Every opponent weighs the same, and a match against oneself counts once."""
    names = list(records.catalog.players)
    cells = _Cells(records, len(names))
    invalid, decided, fallbacks = _reply_counts(records, len(names))
    rows = []
    for player in np.flatnonzero(cells.counts.any(axis=1)):
        met = cells.counts[player] > 0
        counts = cells.counts[player, met]
        mean, half = stratified_mean(counts, cells.means[player, met], cells.squares[player, met])
        wins, losses = cells.wins[player].sum(), cells.wins[:, player].sum()
        rows.append(
            (
                *(0, names[player], mean, mean - half, mean + half),
                mean / (cells.rounds[player, met] / counts).mean(),
                *(wins, counts.sum() - wins - losses, losses, counts.sum()),
                *(invalid[player] / decided[player] if decided[player] else np.nan, fallbacks[player]),
            )
        )

    def merit(row: tuple[Any, ...]) -> tuple[float, float]:
        entry = dict(zip(COLUMNS, row, strict=True))
        net_wins = (entry["wins"] - entry["losses"]) / entry["matches"] if rules.objective == "win" else 0.0
        return -net_wins, -rules._scoring.sign * float(f"{entry['mean_score']:.{_RANK_DIGITS}g}")

    ranked = sorted((merit(row), row[1:]) for row in rows)
    ranks: dict[tuple[float, float], int] = {}
    table = [(ranks.setdefault(key, place), *row) for place, (key, row) in enumerate(ranked, start=1)]
    return pd.DataFrame(table, columns=COLUMNS)


class _Cells:
    """Sums over matches, as [player, opponent]."""

    def __init__(self, records: Records, size: int) -> None:
        self._size = size
        first, second = records.player
        self._cell = first.astype(np.intp) * size + second
        other_way = second.astype(np.intp) * size + first
        scores = list(records.scores)
        if (alone := first == second).any():
            scores = [np.where(alone, records.scores.mean(axis=0), seat) for seat in scores]
        self.counts, self.rounds = (
            self._both(None, None).astype(np.int64),
            self._both(records.rounds, records.rounds),
        )
        self.wins = self._both((records.outcome > 0) & ~alone, (records.outcome < 0) & ~alone).astype(
            np.int64
        )
        # Measured from one of its own scores, a cell of equal scores has exactly that mean and no spread.
        origin = np.zeros(size * size)
        origin[self._cell], origin[other_way] = scores
        shifted = (scores[0] - origin[self._cell], scores[1] - origin[other_way])
        offsets = self._both(*shifted) / np.maximum(self.counts, 1)
        self.means = origin.reshape(size, size) + offsets
        self.squares = np.maximum(self._both(shifted[0] ** 2, shifted[1] ** 2) - offsets**2 * self.counts, 0)

    def _both(self, first: NDArray[Any] | None, second: NDArray[Any] | None) -> NDArray[np.float64]:
        shape = (self._size, self._size)
        sums = [np.bincount(self._cell, weights, self._size**2).reshape(shape) for weights in (first, second)]
        return np.asarray((sums[0] + sums[1].T) / (1 + np.eye(self._size)))


def _reply_counts(records: Records, size: int) -> NDArray[np.int64]:
    """For each player: invalid replies, all replies to a request for a move, and fallback moves."""
    counts = np.zeros((3, size), np.int64)
    for row, details in records.details.items():
        for (_, seat), decision in details.decisions.items():
            invalid = len(decision.problems)
            counts[:, records.player[seat, row]] += (
                invalid,
                invalid + (not decision.fallback),
                decision.fallback,
            )
    return counts
