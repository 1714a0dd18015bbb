"""Payoff tables as users write them."""

import math
from typing import Any, TypeAlias

from ipd_env._support.errors import InputError, brief

# One seat's payoffs, as [own move][other's move].
Matrix: TypeAlias = tuple[tuple[float, ...], ...]

MIN_MOVES, MAX_MOVES = 2, 32
MAX_PAYOFF = 10**12


def read_table(given: Any) -> tuple[Matrix, Matrix]:
    """Each seat's payoffs, from rows of (seat 0, seat 1) cells or from a square of plain numbers."""
    rows = _items(given, "payoffs must be a table, such as [[(2, 1), (0, 0)], [(0, 0), (1, 2)]]")
    _check_count(len(rows), "row")
    # Read as rows of pairs, two 2 by 2 matrices would silently be another game.
    if isinstance(given, list | tuple) and [getattr(row, "ndim", 0) for row in rows] == [2, 2]:
        raise InputError(
            "payoffs looks like a matrix for each seat, but it is one table of (seat 0, seat 1) pairs: "
            "give numpy.dstack([A, B]), in which both have seat 0's moves as their rows"
        )
    rows = [_items(row, f"row {number} of payoffs must be a list") for number, row in enumerate(rows, 1)]
    _check_count(len(rows[0]), "column")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"payoffs is ragged: row 1 has {len(rows[0])} cells, and row {number} has {len(row)}"
            )
    has_pairs = _is_list(rows[0][0])
    cells = [
        [_cell(cell, has_pairs, f"row {down}, column {across}") for across, cell in enumerate(row, 1)]
        for down, row in enumerate(rows, 1)
    ]
    first = tuple(tuple(cell[0] for cell in row) for row in cells)
    if has_pairs:
        return first, transposed(tuple(tuple(cell[1] for cell in row) for row in cells))
    if len(rows) != len(rows[0]):
        raise InputError(
            f"a table of plain numbers is a symmetric game, so it must be square, not {len(rows)} by "
            f"{len(rows[0])}: write each cell as a pair, (seat 0, seat 1)"
        )
    return first, first


def paired(first: Matrix, second: Matrix) -> tuple[tuple[tuple[float, float], ...], ...]:
    """Rows of (seat 0, seat 1) cells."""
    return tuple(tuple(zip(*rows, strict=True)) for rows in zip(first, transposed(second), strict=True))


def transposed(matrix: Matrix) -> Matrix:
    return tuple(zip(*matrix, strict=True))


def checked_payoff(value: Any, place: str) -> float:
    value = value.item() if hasattr(value, "item") and not _is_list(value) else value
    try:
        number = None if isinstance(value, bool) else float(value)
    except OverflowError:
        number = math.inf
    except (TypeError, ValueError):
        number = None
    if number is None:
        raise InputError(f"{place} can't be {brief(value)}: it should be a number")
    if not abs(number) <= MAX_PAYOFF:
        raise InputError(f"{place} can't be {brief(value)}: it should be finite, and at most 10**12 in size")
    return number


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _items(value: Any, expectation: str) -> list[Any]:
    if not _is_list(value):
        raise InputError(f"{expectation}, not {brief(value)}")
    return list(value.to_numpy() if hasattr(value, "to_numpy") else value)


def _check_count(count: int, line: str) -> None:
    if not MIN_MOVES <= count <= MAX_MOVES:
        raise InputError(
            f"payoffs has {count:,} {line}{'' if count == 1 else 's'}, "
            f"but each seat has {MIN_MOVES} to {MAX_MOVES} moves"
        )


def _cell(cell: Any, is_pair: bool, place: str) -> list[float]:
    if _is_list(cell) != is_pair or (is_pair and len(cell) != 2):
        wanted = "a pair, (seat 0, seat 1)" if is_pair else "a plain number, as the first cell is"
        raise InputError(f"payoffs has {brief(cell)} in {place}, which should be {wanted}")
    return [checked_payoff(value, f"the payoff in {place}") for value in (cell if is_pair else [cell])]
