"""The table of players, best first."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._records.info import ArmInfo
from ipd_benchmarks._records.records import Records
from ipd_benchmarks._results.cells import Cells
from ipd_benchmarks._statistics.intervals import (
    left_to_chance,
    score_range,
    stratified_mean,
    unanimous_interval,
)
from ipd_env import Rules

COLUMNS = [
    *("rank", "player", "mean_score", "ci_low", "ci_high", "score_per_round"),
    *("wins", "draws", "losses", "matches", "invalid_rate", "fallback_moves"),
]
# Means that differ only by the order of summing share a rank.
_RANK_DIGITS = 12


def standings(records: Records, rules: Rules, arm: ArmInfo | None = None) -> pd.DataFrame:
    """One arm's standings. Every opponent weighs the same."""
    names = list(records.catalog.players)
    cells = Cells(records, rules)
    invalid, decided, fallbacks = _reply_counts(records, len(names))
    chancy, (least, most) = left_to_chance(records, rules), score_range(rules)
    rows = []
    for player in np.flatnonzero(cells.counts.any(axis=1)):
        met = cells.counts[player] > 0
        counts = cells.counts[player, met]
        mean, half = stratified_mean(counts, cells.means[player, met], cells.squares[player, met])
        ends = mean - half, mean + half
        if chancy and not half:
            ends = unanimous_interval(counts, cells.means[player, met], rules)
        low, high = np.clip(ends, min(least, mean), max(most, mean))
        wins, losses = cells.wins[player].sum(), cells.wins[:, player].sum()
        rows.append(
            (
                *(0, names[player], mean, low, high),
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
    frame = pd.DataFrame(table, columns=COLUMNS)
    if rules._on_board:
        frame["forfeits"] = frame["player"].map(dict(zip(names, _forfeits(records), strict=True)))
    return frame


def _forfeits(records: Records) -> NDArray[np.intp]:
    """For each player, the board games that it lost by an illegal move."""
    last_mover = (records.rounds - 1) % 2
    # No legal move ends the game in its maker's defeat.
    rows = np.flatnonzero(records.outcome == 2 * last_mover - 1)
    return np.bincount(records.player[last_mover[rows], rows], minlength=len(records.catalog.players))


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
