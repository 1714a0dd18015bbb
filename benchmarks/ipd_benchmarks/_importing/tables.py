"""Step 1: a file or a DataFrame as a header and columns of text."""

import csv
import io
import json
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ipd_benchmarks._importing.cells import TextColumn, row_error
from ipd_env import InputError, IpdError
from ipd_env.support import brief, read_text_file, require_extra, unknown_name, user_path

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Likeness: TypeAlias = Callable[[list[str]], int]

MAX_BYTES = 200_000_000
_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_ROWS_AT_A_TIME = 500
_EXCEL, _JSON_LINES, _PARQUET = (".xlsx", ".xlsm"), (".jsonl", ".ndjson"), (".parquet", ".pq")
_READ_BY_PANDAS = {".json": "read_json", ".dta": "read_stata", ".xls": "read_excel", ".ods": "read_excel"}


class Row(NamedTuple):
    """`number` is the row's in a spreadsheet, where a cell with line breaks is still one row."""

    number: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    """`read` gives the columns at some positions, as categories, under an index of row numbers."""

    header: Row
    read: Callable[[Sequence[int]], pd.DataFrame]


def open_table(source: Source, likeness: Likeness, sheet: str | None) -> Table:
    """Where the header has to be found, it is the early row that `likeness` rates highest."""
    suffix = "" if isinstance(source, pd.DataFrame) else user_path(source).suffix.lower()
    if sheet is not None and suffix not in _EXCEL:
        raise InputError("only an Excel workbook (.xlsx) has sheets")
    if isinstance(source, pd.DataFrame):
        return _of_frame(source, range(len(source)))
    if suffix in _EXCEL:
        return _of_workbook(source, likeness, sheet)
    if suffix in _PARQUET:
        require_extra("pyarrow", "tables")
        frame = _parsed(source, "Parquet", pd.read_parquet)
        return _of_frame(frame, range(1, len(frame) + 1))
    if suffix in _READ_BY_PANDAS:
        raise InputError(
            f"{source} is not CSV, .xlsx, .jsonl or .parquet. Save it as one of those, or give import_log "
            f"the DataFrame that pandas.{_READ_BY_PANDAS[suffix]} makes of it"
        )
    data = read_text_file(source, max_bytes=MAX_BYTES).encode()
    if suffix in _JSON_LINES:
        return _of_json_lines(data, source)
    csv.field_size_limit(max(csv.field_size_limit(), len(data)))  # a cell may hold a whole match
    return _below_header([partial(_csv_rows, data, mark) for mark in _DELIMITERS], likeness, source)


def cell_text(value: Any) -> str:
    """A value as a CSV file would have it."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([cell_text(item) for item in value], ensure_ascii=False)
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0")


def _csv_rows(data: bytes, delimiter: str) -> Iterator[list[str]]:
    # pandas' own reader can't both skip unused columns and notice a row with too many cells.
    lines = (line.decode().lstrip("\ufeff") for line in io.BytesIO(data))
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield list(map(str.strip, cells))


def _filled(rows: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
    return ((number, cells) for number, cells in enumerate(rows, start=1) if any(cells))


def _below_header(
    readings: Sequence[Callable[[], Iterable[list[str]]]], likeness: Likeness, path: object
) -> Table:
    candidates = [
        (Row(*row), reading) for reading in readings for row in islice(_filled(reading()), _ROWS_ABOVE_HEADER)
    ]
    if not candidates:
        raise InputError(f"{path} is empty")
    header, reading = max(candidates, key=lambda each: (likeness(each[0].cells), len(each[0].cells)))

    def read(places: Sequence[int]) -> pd.DataFrame:
        columns, numbers = {place: TextColumn() for place in places}, [np.empty(0, np.int32)]
        rows = _body(reading(), header)
        while some := list(islice(rows, _ROWS_AT_A_TIME)):
            numbers.append(np.array([number for number, _ in some], np.int32))
            for place, column in columns.items():
                column.extend([cells[place] for _, cells in some])
        return pd.DataFrame(
            {place: columns.pop(place).finished() for place in places}, np.concatenate(numbers)
        )

    return Table(header, read)


def _body(rows: Iterable[list[str]], header: Row) -> Iterator[tuple[int, list[str]]]:
    width, titles = len(header.cells), [cell.casefold() for cell in header.cells]
    for number, cells in _filled(rows):
        repeats_header = cells[0].casefold() == titles[0] and [cell.casefold() for cell in cells] == titles
        if number <= header.number or repeats_header:
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise row_error(
                    number,
                    f"it has more cells than the header's {width}. Quote cells that hold the delimiter",
                )
            cells.extend([""] * (width - len(cells)))
        yield number, cells


def _of_frame(frame: pd.DataFrame, numbers: Sequence[int]) -> Table:
    if indexed := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(indexed)
    index = np.array(numbers, np.int32)

    def read(places: Sequence[int]) -> pd.DataFrame:
        table = pd.DataFrame({place: _as_text(frame.iloc[:, place]) for place in places}, index)
        filled = table[(table != "").any(axis=1)]
        return pd.DataFrame({place: filled[place].cat.remove_unused_categories() for place in places})

    return Table(Row(-1, [str(title).strip() for title in frame.columns]), read)


def _as_text(values: "pd.Series[Any]") -> Any:
    column = TextColumn()
    if values.dtype.kind == "O":  # its cells may be lists, which can't be factorized
        column.extend(map(cell_text, values))
        return column.finished()
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    column.extend(map(cell_text, distinct.array))
    return column.finished().take(codes)


def _of_json_lines(data: bytes, path: object) -> Table:
    """Nested objects become columns such as `player1.move`."""
    numbers, parts = array("i"), []
    lines = ((number, line) for number, line in enumerate(io.BytesIO(data), start=1) if line.strip())
    while some := dict(islice(lines, 10 * _ROWS_AT_A_TIME)):
        numbers.extend(some)
        parts.append(pd.json_normalize([_object_in(line, number) for number, line in some.items()]))
    if not parts:
        raise InputError(f"{path} is empty")
    return _of_frame(pd.concat(parts), numbers)


def _object_in(line: bytes, number: int) -> dict[str, Any]:
    """Line by line, because pandas' reader doesn't say which one it can't read."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(line), dict):
            return parsed
    raise row_error(number, f"each line should be one JSON object, not {brief(line.decode())}")


def _of_workbook(path: str | os.PathLike[str], likeness: Likeness, sheet: str | None) -> Table:
    require_extra("openpyxl", "tables")

    def read_sheet(file: Path) -> pd.DataFrame:
        with pd.ExcelFile(file, engine="openpyxl") as book:
            names = list(map(str, book.sheet_names))
            if sheet is not None and sheet not in names:
                raise unknown_name("sheet", sheet, names)
            read: Callable[..., Any] = partial(
                pd.read_excel, book, header=None, dtype=object, na_filter=False
            )
            chosen = (
                [sheet] if sheet else [name for name in names if read(name, nrows=_ROWS_ABOVE_HEADER).size]
            )
            if len(chosen) > 1:
                raise InputError(f"{path} has the sheets {brief(chosen, 200)}. Pick one: --sheet NAME")
            return read(chosen[0]) if chosen else pd.DataFrame()

    cells = _parsed(path, "an Excel workbook", read_sheet).to_numpy()
    return _below_header([lambda: (list(map(cell_text, row)) for row in cells)], likeness, path)


def _parsed(path: str | os.PathLike[str], kind: str, reader: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    try:
        if (file := user_path(path)).stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
        return reader(file)
    except IpdError:
        raise
    except Exception as error:  # each reader has errors of its own for a damaged file
        raise InputError(
            f"can't read {path} as {kind}: {getattr(error, 'strerror', None) or error}"
        ) from None
