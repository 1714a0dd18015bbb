"""A CSV file as people and spreadsheets save it: finding its delimiter, its header and its rows."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ipd_env import InputError
from ipd_env.support import brief, read_text_file

MAX_BYTES = 200_000_000
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
# With decimals after the other mark, the first can only separate thousands.
_WITH_THOUSANDS = re.compile(r"[+-]?\d{1,3}((?P<separator>[.,])\d{3})+(?!(?P=separator))[.,]\d+")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Row(NamedTuple):
    """`number` is the row's in a spreadsheet, where a cell with line breaks is still one row."""

    number: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    header: Row
    rows: list[Row]


def row_error(number: int, cause: str) -> InputError:
    return InputError(f"row {number:,}: {cause}")


def read_sheet(path: str | os.PathLike[str], likeness: Callable[[list[str]], int]) -> Sheet:
    """The header is the early row, under any delimiter, that `likeness` rates highest."""
    text = read_text_file(path, max_bytes=MAX_BYTES)
    # Axelrod keeps a whole match in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    candidates = [
        (row, delimiter)
        for delimiter in _DELIMITERS
        for row in islice(_rows(text, delimiter), _ROWS_ABOVE_HEADER)
    ]
    if not candidates:
        raise InputError(f"{path} is empty")
    header, delimiter = max(candidates, key=lambda each: (likeness(each[0].cells), len(each[0].cells)))
    width, titles = len(header.cells), [cell.casefold() for cell in header.cells]
    rows = []
    for row in _rows(text, delimiter):
        repeats_header = row.cells[0].casefold() == titles[0] and [c.casefold() for c in row.cells] == titles
        if row.number <= header.number or repeats_header:
            continue
        if any(row.cells[width:]):
            raise row_error(
                row.number,
                f"it has more cells than the header's {width}. Quote cells that hold {delimiter!r}",
            )
        row.cells.extend([""] * (width - len(row.cells)))
        rows.append(row)
    return Sheet(header, rows)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        if any(cells := [cell.strip().lstrip("\ufeff") for cell in cells]):
            yield Row(number, cells)


def number_in(text: str, row: int, what: str) -> float:
    """A decimal comma is read as a point, unless it could as well separate thousands."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace(" ", "")
    if grouped := _WITH_THOUSANDS.fullmatch(plain):
        plain = plain.replace(grouped["separator"], "").replace(",", ".")
    if _THOUSANDS_OR_DECIMALS.fullmatch(plain):
        raise row_error(
            row, f"{what} {brief(text)} may have a decimal comma or a thousands comma: write it without"
        )
    if not _NUMBER.fullmatch(plain) or not math.isfinite(value := float(plain.replace(",", "."))):
        raise row_error(row, f"{what} should be a number, but is {brief(text) if text else 'empty'}")
    return value
