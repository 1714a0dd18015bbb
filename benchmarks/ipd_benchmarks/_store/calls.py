"""Model calls in the store."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ipd_benchmarks._store.database import Database, StoreError
from ipd_llm_policies import CallKey, Reply, Request

# Every commit survives a killed process. Waiting for the disk each time would hold up the other calls.
_FLUSH_SECONDS = 0.1
_PLACE = "arm, player, player_a, player_b, repetition, seat, round, phase, attempt"
_ORDER = "arm, player_a, player_b, repetition, round, phase, seat, player, attempt"
_AT_SITE = "(arm, player, player_a, player_b, repetition, seat) = (?, ?, ?, ?, ?, ?)"
_AT_PLACE = f"({_PLACE}) = (?, ?, ?, ?, ?, ?, ?, ?, ?)"
# Stored with each reply. Raise it when a reply may be read as another move or message than before.
_READER_VERSION = 2
# What the store adds to a reply's own fields.
_MARKS = ("reader", "used", "person")
_ALL = f"SELECT {_PLACE}, digest, request, reply FROM calls ORDER BY {_ORDER}"

_TOTALS = """
SELECT COUNT(*), TOTAL(json_extract(reply, '$.cost')),
    COUNT(CASE WHEN json_extract(reply, '$.cost') IS NULL AND NOT json_extract(reply, '$.refused') THEN 1 END)
FROM calls WHERE CASE WHEN json_valid(reply) THEN json_extract(reply, '$.person') IS NULL END
"""


class CallSite(NamedTuple):
    """Who is calling. A question outside any match leaves the pair empty, and its phase tells it apart."""

    arm: str
    player: str
    player_a: str = ""
    player_b: str = ""
    repetition: int = 0
    seat: int = 0


class StoredCall(NamedTuple):
    key: CallKey
    digest: str
    used: bool
    # Another version read the replies around it, and may have taken the match another way.
    read_otherwise: bool


class Totals(NamedTuple):
    calls: int
    cost: float
    unpriced: int


class CallLog:
    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._last_flush = -_FLUSH_SECONDS
        self._rescue = Path(tempfile.gettempdir()) / f"ipd-env-unsaved-{int(run_id, 16):x}.jsonl"

    def stored_at(self, site: CallSite) -> list[StoredCall]:
        calls = []
        query = f"SELECT round, phase, attempt, digest, reply FROM calls WHERE {_AT_SITE}"
        with self._database.decoding():
            for *key, digest, text in self._database.read(query, *site):
                reply = dict(json.loads(text))
                read_otherwise = reply.get("reader") != _READER_VERSION
                calls.append(StoredCall(CallKey(*key), digest, reply.get("used", True), read_otherwise))
        return calls

    def reply_at(self, site: CallSite, key: CallKey) -> Reply:
        with self._database.decoding():
            return _reply_from(self._fields_at(site, key))

    def add(self, site: CallSite, key: CallKey, request: Request, reply: Reply, used: bool = True) -> None:
        """Commit a reply. If the store can't take it, it waits in a temporary file for the next resume."""
        self._add(site, key, request, {**reply.to_dict(), "used": used})

    def add_entry(self, site: CallSite, key: CallKey, request: Request, text: str) -> None:
        """Commit a person's move or message, which no table shows as a call."""
        self._add(site, key, request, {"text": text, "person": True})

    def mark_unused(self, site: CallSite, keys: Iterable[CallKey]) -> None:
        rows = [
            (json.dumps({**self._fields_at(site, key), "used": False}), *_place(site, key)) for key in keys
        ]
        with self._database.transaction() as connection:
            connection.executemany(f"UPDATE calls SET reply = ? WHERE {_AT_PLACE}", rows)

    def totals(self) -> Totals:
        return Totals(*self._database.read(_TOTALS)[0])

    def paid(self) -> Iterator[tuple[CallSite, CallKey, Request, Reply]]:
        """Every model call, used or not. Prompts are large, so they are read an arm's player at a time."""
        query = f"SELECT {_PLACE}, request, reply FROM calls WHERE (arm, player) = (?, ?) ORDER BY {_ORDER}"
        with self._database.decoding():
            for caller in self._database.read("SELECT DISTINCT arm, player FROM calls"):
                for *place, request, reply in self._database.read(query, *caller):
                    if not (fields := dict(json.loads(reply))).get("person"):
                        site, key = CallSite(*place[:6]), CallKey(*place[6:])
                        yield site, key, Request.from_dict(json.loads(request)), _reply_from(fields)

    def error(self, cause: str) -> StoreError:
        return self._database.error(cause)

    def _fields_at(self, site: CallSite, key: CallKey) -> dict[str, Any]:
        ((text,),) = self._database.read(f"SELECT reply FROM calls WHERE {_AT_PLACE}", *_place(site, key))
        return dict(json.loads(text))

    def _add(self, site: CallSite, key: CallKey, request: Request, reply: dict[str, Any]) -> None:
        texts = map(json.dumps, (request.to_dict(), {**reply, "reader": _READER_VERSION}))
        row = (*_place(site, key), request.digest, *texts)
        try:
            self.add_rows([row])
        except StoreError as error:
            try:
                with open(self._rescue, "a", opener=partial(os.open, mode=0o600)) as file:
                    file.write(f"\n{json.dumps(row)}")
            except OSError:
                raise StoreError(f"{error}. The replies that were in flight could not be kept") from error
            raise StoreError(f"{error}. The replies that were in flight wait in {self._rescue}") from error

    def add_rows(self, rows: Iterable[tuple[Any, ...]]) -> None:
        durable = time.monotonic() - self._last_flush >= _FLUSH_SECONDS
        if durable:
            self._last_flush = time.monotonic()
        with self._database.transaction(durable) as connection:
            connection.executemany(f"INSERT OR IGNORE INTO calls VALUES ({', '.join('?' * 12)})", rows)

    def take_in_rescued(self) -> None:
        if not self._rescue.exists():
            return
        for line in self._rescue.read_text().splitlines():
            try:
                row = tuple(json.loads(line))
            except ValueError:  # blank, or cut short when that disk filled too
                continue
            self.add_rows([row])
        self._rescue.unlink()

    def reader(self) -> Callable[[], list[tuple[Any, ...]]]:
        """Gives every call, also after the store is closed. Prompts are large, so files are read late."""
        path = self._database.path
        if path is None or not self._database.read("SELECT 1 FROM calls LIMIT 1"):
            return partial(list, self._database.read(_ALL))
        return partial(_read_calls, path.resolve())


def _reply_from(fields: dict[str, Any]) -> Reply:
    return Reply.from_dict({name: value for name, value in fields.items() if name not in _MARKS})


def _place(site: CallSite, key: CallKey) -> tuple[Any, ...]:
    return (*site, key.round, key.phase, key.attempt)


def _read_calls(path: Path) -> list[tuple[Any, ...]]:
    with closing(Database(path, "ro")) as database:
        return database.read(_ALL)
