"""Zero-sum matrix games, many at once. Arrays are [row, column, game], and the row player maximises.

A match has a game for each round and gap, often 100,000 in all, and their values must be right to the last
digits. General solvers of linear programs take milliseconds for each and stop at 1e-7, so this is the
simplex method on arrays. Every answer is checked, and found again in fractions if rounding has spoilt it.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._solvers.limits import TOLERANCE, WorkBudget
from ipd_baselines._solvers.stakes import Floats

_LARGEST_ERROR = TOLERANCE / 10
_ROUNDING, _SMALLEST_PIVOT = 1e-15, 1e-11
_PIVOTS_PER_MOVE = 20
# What one cell of one pivot costs, in operations on floats. A fraction's is for each row, as they grow long.
_FLOAT_WORK, _FRACTION_WORK = 4, 1_000


class Solution(NamedTuple):
    values: Floats
    # [row, game]. It is all zeros where a single row is optimal.
    mixtures: Floats


def solve(matrices: Floats, budget: WorkBudget | None = None) -> Solution:
    if matrices.shape[:2] == (2, 2):
        values, mixed, first = _two_by_two(matrices)
        return Solution(values, np.array([first, mixed - first]))
    floor, ceiling = matrices.min(axis=1).max(axis=0), matrices.max(axis=0).min(axis=0)
    mixtures = np.zeros((len(matrices), len(floor)))
    games = np.flatnonzero(ceiling - floor > _LARGEST_ERROR)
    if len(games):
        floor[games], mixtures[:, games] = _solve_mixed(matrices[..., games], budget or WorkBudget())
    return Solution(floor, mixtures)


def values_of(matrices: Floats, budget: WorkBudget) -> Floats:
    return _two_by_two(matrices)[0] if matrices.shape[:2] == (2, 2) else solve(matrices, budget).values


def row_values(matrix: Floats, value: float) -> list[float]:
    """Each row's worst result among the column player's optimal strategies.

    It equals the game's value exactly for the rows that some optimal strategy uses.
    """
    if np.ptp(matrix) <= TOLERANCE:
        return [value] * len(matrix)
    worst = _worst_of_two_columns(matrix.tolist(), value) if matrix.shape[1] == 2 else _worst(matrix)
    return [value if result >= value - TOLERANCE else result for result in worst]


def _two_by_two(matrices: Floats) -> tuple[Floats, NDArray[np.bool_], Floats]:
    """The values, where there is no saddle point, and there the first row's chance."""
    a, b, c, d = matrices[0, 0], matrices[0, 1], matrices[1, 0], matrices[1, 1]
    floor = np.maximum(np.minimum(a, b), np.minimum(c, d))
    mixed = floor < np.minimum(np.maximum(a, c), np.maximum(b, d))
    first = np.divide(d - c, (a - b) + (d - c), out=np.zeros(len(a)), where=mixed)
    return np.where(mixed, c + first * (a - c), floor), mixed, first


def _solve_mixed(matrices: Floats, budget: WorkBudget) -> tuple[Floats, Floats]:
    rows, columns = _Simplex(matrices, budget).strategies()
    spoilt = _is_spoilt(matrices, rows, columns)
    if spoilt.any():  # from the other side, the pivots and so the rounding are different
        columns[:, spoilt], rows[:, spoilt] = _Simplex(
            -matrices[..., spoilt].swapaxes(0, 1), budget
        ).strategies()
        spoilt = _is_spoilt(matrices, rows, columns)
    if spoilt.any():
        exact = _Simplex(_as_fractions(matrices[..., spoilt]), budget)
        rows[:, spoilt], columns[:, spoilt] = exact.strategies()
    return _results(matrices, rows).min(axis=0), rows


def _worst(matrix: Floats) -> list[float]:
    copies, budget = matrix[..., None].repeat(len(matrix), axis=2), WorkBudget()
    for numbers in (np.asarray, _as_fractions):
        simplex = _Simplex(numbers(copies), budget)
        rows, _ = simplex.strategies()
        simplex.hold_each_row_down(TOLERANCE / np.ptp(matrix))
        _, columns = simplex.strategies()
        if not _is_spoilt(copies, rows, columns, 10 * TOLERANCE).any():
            break
    return list(_results(copies.swapaxes(0, 1), columns).diagonal().tolist())


def _worst_of_two_columns(rows: Sequence[Sequence[float]], value: float) -> list[float]:
    # The optimal chances of the second column form an interval, whose ends are among these.
    ends = [0.0, 1.0, *((value - left) / (right - left) for left, right in rows if left != right)]
    results = [[left + end * (right - left) for left, right in rows] for end in ends if 0 <= end <= 1]
    least = min(map(max, results))
    optimal = [result for result in results if max(result) <= least + TOLERANCE]
    return list(map(min, zip(*optimal, strict=True)))


def _results(matrices: Floats, mixtures: Floats) -> Floats:
    """[column, game]: what a mixture of rows gets. Rows are added in order, however many games there are."""
    return np.asarray(sum(row * chance for row, chance in zip(matrices, mixtures, strict=True)))


def _is_spoilt(matrices: Floats, rows: Floats, columns: Floats, error: float = _LARGEST_ERROR) -> Any:
    """The value lies between what the two strategies guarantee, so those must agree."""
    floor, ceiling = (
        _results(matrices, rows).min(axis=0),
        _results(matrices.swapaxes(0, 1), columns).max(axis=0),
    )
    return ~(ceiling - floor <= error)


def _as_fractions(numbers: Floats) -> NDArray[Any]:
    return np.asarray(np.frompyfunc(Fraction, 1, 1)(numbers))


class _Simplex:
    """With payoffs A scaled to lie from 1 to 2, it maximises the sum of q subject to Aq ≤ 1 and q ≥ 0.

    A tableau has a line for each row's slack, one for that objective, and a spare one for a second. Labels
    say which variable each line or column stands for: the columns' q first, and then the rows' slacks.
    """

    def __init__(self, matrices: NDArray[Any], budget: WorkBudget) -> None:
        rows, columns, games = matrices.shape
        self._rows, self._columns, self._budget = rows, columns, budget
        self._exact = matrices.dtype == object
        low, high = matrices.min(axis=(0, 1)), matrices.max(axis=(0, 1))
        one = Fraction(1) if self._exact else 1.0
        self._tableaus = np.full((games, rows + 2, columns + 1), one, matrices.dtype)
        self._tableaus[:, :rows, :-1] += ((matrices - low) / (high - low)).transpose(2, 0, 1)
        self._tableaus[:, rows] = [-one] * columns + [0 * one]
        self._tableaus[:, -1] = self._tableaus[np.arange(games), np.arange(games) % rows]
        self._column_labels = np.tile(np.arange(columns), (games, 1))
        self._line_labels = np.tile(np.arange(columns, columns + rows), (games, 1))
        self._maximise(rows, np.ones((games, columns), bool))

    def hold_each_row_down(self, tolerance: float) -> None:
        """In game i, move among the optimal q to the one that leaves row i the most slack."""
        self._maximise(self._rows + 1, self._tableaus[:, self._rows, :-1] <= tolerance)

    def strategies(self) -> tuple[Floats, Floats]:
        """Both players' chances, as [move, game]."""
        tableaus, rows, columns = self._tableaus, self._rows, self._columns
        prices, amounts = np.zeros((2, len(tableaus), columns + rows))
        np.put_along_axis(prices, self._column_labels, tableaus[:, rows, :-1], axis=1)
        np.put_along_axis(amounts, self._line_labels, tableaus[:, :rows, -1], axis=1)
        first, second = prices[:, columns:].T.clip(0), amounts[:, :columns].T.clip(0)
        with np.errstate(invalid="ignore"):
            return first / sum(first), second / sum(second)

    def _maximise(self, objective: int, allowed: NDArray[np.bool_]) -> None:
        """Floats take the steepest column. Fractions follow Bland's rule, which never cycles."""
        gain = 0 if self._exact else _ROUNDING
        labels = self._rows + self._columns
        games, pivots = np.arange(len(self._tableaus)), 0
        while self._exact or pivots < _PIVOTS_PER_MOVE * labels:
            costs = self._tableaus[games, objective, :-1]
            improving = allowed[games] & (costs < -gain)
            order = self._column_labels[games] - labels if self._exact else costs
            column = np.where(improving, order, 0).argmin(axis=1)
            unfinished = improving.any(axis=1)
            games, column = games[unfinished], column[unfinished]
            if not len(games):
                return
            self._pivot(games, self._tightest_line(games, column), column)
            pivots += 1

    def _tightest_line(self, games: NDArray[np.intp], column: NDArray[np.intp]) -> NDArray[np.intp]:
        """Of lines that nearly tie, floats take the largest pivot, which rounds least (Harris's test)."""
        smallest, slack = (0, 0) if self._exact else (_SMALLEST_PIVOT, _ROUNDING)
        entries, room = self._tableaus[games, : self._rows, column], self._tableaus[games, : self._rows, -1]
        usable = entries > smallest
        room, divisors = np.maximum(room, 0), np.where(usable, entries, 1)
        longest = np.where(usable, (room + slack) / divisors, np.inf).min(axis=1, keepdims=True)
        order = self._line_labels[games] if self._exact else -entries
        return np.asarray(np.where(usable & (room / divisors <= longest), order, np.inf).argmin(axis=1))

    @np.errstate(all="ignore")  # a spoilt answer is caught by its check
    def _pivot(self, games: NDArray[np.intp], line: NDArray[np.intp], column: NDArray[np.intp]) -> None:
        tableaus, each = self._tableaus[games], np.arange(len(games))
        self._budget.spend(tableaus.size * (_FRACTION_WORK * self._rows if self._exact else _FLOAT_WORK))
        pivot = tableaus[each, line, column]
        across, down = tableaus[each, line] / pivot[:, None], tableaus[each, :, column]
        tableaus -= down[:, :, None] * across[:, None, :]
        tableaus[each, line], tableaus[each, :, column] = across, -down / pivot[:, None]
        tableaus[each, line, column] = 1 / pivot
        self._tableaus[games] = tableaus
        entering, leaving = self._column_labels[games, column], self._line_labels[games, line]
        self._column_labels[games, column], self._line_labels[games, line] = leaving, entering
