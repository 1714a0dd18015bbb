"""A study's tables in the store. None is ever lost to a later sitting."""

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from ipd_benchmarks._records.findings import Finding
from ipd_benchmarks._store.database import Database

_FROM_BEFORE = "From before this run was extended or resumed: it leaves out what has been played since."


def read(database: Database) -> dict[str, Finding]:
    with database.decoding():
        stored = database.read("SELECT name, finding FROM findings ORDER BY rowid")
        return {name: Finding.from_json(text) for name, text in stored}


def mark_as_earlier(database: Database) -> None:
    rows = [
        (replace(finding, note=f"{_FROM_BEFORE} {finding.note}".strip()).to_json(), name)
        for name, finding in read(database).items()
        if not finding.note.startswith(_FROM_BEFORE)
    ]
    with database.transaction() as connection:
        connection.executemany("UPDATE findings SET finding = ? WHERE name = ?", rows)


def write(database: Database, findings: Mapping[str, Finding], unfinished: bool) -> dict[str, Finding]:
    """Gives the run's findings. Until it is finished, earlier ones stand in for those not yet made."""
    if unfinished:
        mark_as_earlier(database)
        findings = {**read(database), **findings}
    rows = [(name, finding.to_json()) for name, finding in findings.items()]
    replaced = {
        name: old.to_json() for name, old in read(database).items() if _is_lost(old, findings.get(name))
    }
    with database.transaction() as connection:
        if replaced:
            key = f"findings before {datetime.now(UTC).isoformat()}"
            connection.execute("INSERT OR REPLACE INTO run VALUES (?, ?)", (key, json.dumps(replaced)))
        connection.execute("DELETE FROM findings")
        connection.executemany("INSERT INTO findings VALUES (?, ?)", rows)
    return dict(findings)


def _is_lost(old: Finding, new: Finding | None) -> bool:
    return new is None or not old.table.equals(Finding.from_json(new.to_json()).table)
