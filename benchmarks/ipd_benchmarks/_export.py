"""A run's tables as CSV and JSON Lines."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ipd_benchmarks._results.results import Results, load_run
from ipd_env.support import printable, unknown_name

FORMATS = ("csv", "jsonl")
_ROUNDS_AT_A_TIME = 500_000
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def export_run(
    run: Results | str | os.PathLike[str], folder: str | os.PathLike[str], formats: Sequence[str] = FORMATS
) -> list[Path]:
    """Write each table of a run into a folder, in place of any earlier export, and give the paths.

    JSON Lines holds every text exactly. In CSV, text that a spreadsheet would take for a formula gets a
    leading apostrophe, and control characters are written as escapes.
    """
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    for name in formats:
        if name not in FORMATS:
            raise unknown_name("format", name, FORMATS)
    results = run if isinstance(run, Results) else load_run(run)
    Path(folder).mkdir(parents=True, exist_ok=True)
    # Left from another run, they would seem to be this one's.
    for table in ("standings", "matches", "rounds", "messages", "decisions", "calls", "finding_*"):
        for stale in (path for suffix in formats for path in Path(folder).glob(f"{table}.{suffix}")):
            stale.unlink()
    written = []
    for name, parts in _tables(results):
        paths = [Path(folder, f"{name}.{suffix}") for suffix in formats]
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("w", encoding="utf-8", newline="")) for path in paths]
            for number, part in enumerate(parts):
                for suffix, file in zip(formats, files, strict=True):
                    _write_csv(part, file, number == 0) if suffix == "csv" else _write_lines(part, file)
        written += paths
    return written


def _tables(results: Results) -> Iterator[tuple[str, Iterable[pd.DataFrame]]]:
    whole = {
        "standings": results.standings,
        "matches": results.matches.rename_axis("match").reset_index(),
        "messages": results.messages,
        "decisions": results.decisions,
        "calls": results.calls.dropna(subset="match") if results._keeps_secrets else results.calls,
        **{
            f"finding_{re.sub(r'[^A-Za-z0-9_]', '_', name)}": it.table
            for name, it in results.findings.items()
        },
    }
    yield from ((name, [table]) for name, table in whole.items() if len(table))
    logged = np.flatnonzero(results._records.has_moves)
    if len(logged):
        part = np.cumsum(results._records.rounds[logged], dtype=np.int64) // _ROUNDS_AT_A_TIME
        yield (
            "rounds",
            (results.rounds_of(rows) for rows in np.split(logged, np.flatnonzero(np.diff(part)) + 1)),
        )


def _write_lines(table: pd.DataFrame, file: TextIO) -> None:
    # pandas' own writer rounds floats.
    for record in table.astype(object).where(table.notna(), None).to_dict("records"):
        file.write(json.dumps(record) + "\n")


def _write_csv(table: pd.DataFrame, file: TextIO, header: bool) -> None:
    columns = {
        _as_text(name): column if pd.api.types.is_numeric_dtype(column) else column.map(_as_text, "ignore")
        for name, column in table.items()
    }
    pd.DataFrame(columns).to_csv(file, index=False, header=header)


def _as_text(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    return "'" * bool(_FORMULA.match(value)) + printable(value, keep="\n\t")
