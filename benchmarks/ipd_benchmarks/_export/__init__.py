"""A run's tables as CSV and JSON Lines."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ipd_benchmarks._export.folder import exporting_to
from ipd_benchmarks._results.results import Results, load_run
from ipd_env.support import expanded_path, printable, unknown_name

FORMATS = ("csv", "jsonl")
_TABLE_NAMES = r"standings|matches|rounds|messages|decisions|calls|population|finding_\w*"
_MAX_STEM = 100
_ROUNDS_AT_A_TIME = 500_000
_ROWS_AT_A_TIME = 5_000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Where the decimal mark is a comma, spreadsheets split at semicolons, and so miss our quotes around a text.
# A dash before plain words is left alone: it is an item of a list, and can call nothing.
_INNER_FORMULA = re.compile(r"""(?<=[;\t\n])(?=[ "]*(?:[=@＝＠]|[+\-＋－][^;\t\n]*(?:\w\(|\|)))""")


def export_run(
    run: Results | str | os.PathLike[str], folder: str | os.PathLike[str], formats: Sequence[str] = FORMATS
) -> list[Path]:
    """Write each table of a run into a folder, in place of any earlier export, and give the paths.

    A file that no export wrote, or that has been changed since, is never replaced or removed.
    JSON Lines holds every text exactly. In CSV, text that a spreadsheet would take for a formula gets a
    leading apostrophe, also after a semicolon, tab or line break. Control characters are written as escapes.
    """
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    for name in formats:
        if name not in FORMATS:
            raise unknown_name("format", name, FORMATS)
    results = run if isinstance(run, Results) else load_run(run)
    folder = expanded_path(folder)
    a_table = re.compile(rf"({_TABLE_NAMES})\.({'|'.join(formats)})")
    with exporting_to(folder, lambda name: bool(a_table.fullmatch(name))) as drafts:
        for name, parts in _tables(results):
            for number, part in enumerate(_in_slices(parts)):
                for suffix in formats:
                    text = _as_csv(part, header=number == 0) if suffix == "csv" else _as_lines(part)
                    drafts.append(f"{name}.{suffix}", text)
    return [folder / name for name in drafts.hashes]


def _tables(results: Results) -> Iterator[tuple[str, Iterable[pd.DataFrame]]]:
    whole = {
        "standings": results.standings,
        "matches": results.matches.rename_axis("match").reset_index(),
        "population": pd.Series(results.population.stack(), name="share").reset_index(),
        "messages": results.messages,
        "decisions": results.decisions,
        "calls": results.calls.dropna(subset="match") if results._keeps_secrets else results.calls,
        **dict(
            zip(_file_stems(results.findings), (it.table for it in results.findings.values()), strict=True)
        ),
    }
    yield from ((name, [table]) for name, table in whole.items() if len(table))
    logged = np.flatnonzero(results._records.has_moves)
    if len(logged):
        part = np.cumsum(results._records.rounds[logged], dtype=np.int64) // _ROUNDS_AT_A_TIME
        yield (
            "rounds",
            (results.rounds_of(rows) for rows in np.split(logged, np.flatnonzero(np.diff(part)) + 1)),
        )


def _in_slices(tables: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """As text, a table takes many times its own memory."""
    for table in tables:
        for start in range(0, len(table), _ROWS_AT_A_TIME):
            yield table.iloc[start : start + _ROWS_AT_A_TIME]


def _file_stems(findings: Iterable[str]) -> list[str]:
    """A name for each that is safe in any folder, and differs from the others by more than its case."""
    stems: dict[str, str] = {}
    for name in findings:
        stem = plain = f"finding_{re.sub(r'[^A-Za-z0-9_]', '_', name[:_MAX_STEM])}"
        numbers = count(2)
        while stem.lower() in stems:
            stem = f"{plain}_{next(numbers)}"
        stems[stem.lower()] = stem
    return list(stems.values())


def _as_lines(table: pd.DataFrame) -> str:
    # pandas' own writer rounds floats.
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return "".join(json.dumps(record) + "\n" for record in records)


def _as_csv(table: pd.DataFrame, header: bool) -> str:
    columns = {
        _as_text(name): column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text, "ignore")
        for name, column in table.items()
    }
    return pd.DataFrame(columns).to_csv(index=False, header=header)


def _as_text(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    text = _INNER_FORMULA.sub("'", printable(value, keep="\n\t"))
    return f"'{text}" if _FORMULA.match(value) else text
