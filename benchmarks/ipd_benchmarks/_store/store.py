"""A stored run: opening it, checking that a resumed run is the same one, and what goes in and out."""

import json
import os
import secrets
import tempfile
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.findings import Finding
from ipd_benchmarks._records.info import EDGES, ArmInfo, RunInfo, as_json, differences, marked_as_panel
from ipd_benchmarks._records.played import Played
from ipd_benchmarks._records.records import Catalog, Records
from ipd_benchmarks._records.sources import is_ours, source_hash
from ipd_benchmarks._store import findings as stored_findings
from ipd_benchmarks._store import matches
from ipd_benchmarks._store.calls import CallLog
from ipd_benchmarks._store.database import Database, StoreError, store_path
from ipd_benchmarks._store.players import described_changes, has_same_code
from ipd_env import Rules
from ipd_env.hosting import stored_rules
from ipd_env.support import printable

_NOT_CONCLUDED = "it is still running, or was stopped before its end"
_MATCHES_AT_A_TIME = 10_000
_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".html")
_DOCUMENT = "document:"
_DETERMINISTIC = "deterministic:"
_GAME = "game:"
_HELD = "held:"
_GAME_SOURCE = "game:source:"
_NAME_COLUMNS = {
    "players": ["name"],
    "matches": ["player_a", "player_b"],
    "calls": ["player", "player_a", "player_b"],
}


class Store:
    def __init__(self, database: Database, info: RunInfo | None, defaults: Mapping[str, Any] = {}) -> None:
        """With `info` the run is started or resumed; without, it is only read."""
        self._database = database
        if info and not database.read("SELECT 1 FROM run LIMIT 1"):
            self._set(id=secrets.token_hex(16), **asdict(info))
        with database.decoding():
            stored = {key: json.loads(value) for key, value in database.read("SELECT key, value FROM run")}
            self.info = RunInfo(**{field.name: stored[field.name] for field in fields(RunInfo)})
            self.calls = CallLog(database, stored["id"])
        self._has_matches = bool(database.read("SELECT 1 FROM matches LIMIT 1"))
        self._written = False
        if info:
            self.info = replace(self.info, design={**as_json(dict(defaults)), **self.info.design})
            # Until something is kept there is nothing to protect, so a mistyped first try can be corrected.
            if not self._has_matches and not database.read("SELECT 1 FROM calls LIMIT 1"):
                self._start_over(info)
            self._take_new_edges(info)
            self._refuse_changes(_identity(self.info), _identity(info))
            versions = self.info.versions + [item for item in info.versions if item not in self.info.versions]
            self.info = replace(self.info, versions=versions, unfinished="")

    @classmethod
    @contextmanager
    def for_reading(cls, path: str | os.PathLike[str]) -> Iterator[Self]:
        file = store_path(path)
        if not file.exists():
            raise StoreError(f"there is no stored run at {file}")
        with closing(Database(file, "ro")) as database:
            yield cls(database, None)

    @classmethod
    @contextmanager
    def for_writing(
        cls,
        path: str | os.PathLike[str] | None,
        info: RunInfo,
        rehearsal: bool = False,
        must_be_new: bool = False,
        defaults: Mapping[str, Any] = {},
    ) -> Iterator[Self]:
        """Without a path the run is in memory. A rehearsal sees what is stored and changes none of it."""
        file = None if path is None else store_path(path)
        if file and file.suffix.lower() in _OTHER_FORMATS:
            raise StoreError(
                f"a run is a database, not {file.suffix}: use .db, then ipd export or ipd report"
            )
        with ExitStack() as stack:
            if file and not rehearsal:
                if must_be_new and file.exists():
                    raise StoreError(f"{file} already exists: choose another path")
                stack.enter_context(_sole_writer(file))
                database = Database(stack.enter_context(_in_one_piece(file)) if must_be_new else file)
            elif file and file.exists():
                database = stack.enter_context(closing(Database(file, "ro"))).in_memory()
            else:
                database = Database(None)
            stack.callback(database.close)
            store = cls(database, info, defaults)
            if database.path:
                store.calls.take_in_rescued()
            yield store

    def enter(self, name: str, arm: ArmInfo, last_edited: Callable[[str], float] = lambda player: 0) -> None:
        """Add an arm and its players, or check them against the stored ones.

        `last_edited` gives the time of the last change to a player's source files.
        """
        players = dict(arm.players)
        with self._database.decoding():
            for env_id, options in self._database.read(
                "SELECT env_id, options FROM arms WHERE name = ?", name
            ):
                # Today's defaults fill in the options that were added since.
                before = self._rules_of(name, env_id, options)
                self._refuse_changes({"game": env_id}, {"game": arm.rules.env_id})
                self._refuse_changes(_settings(before), _settings(arm.rules))
            stored = self._database.read("SELECT name, description FROM players WHERE arm = ?", name)
            for player, text in stored:
                before = json.loads(text)
                differs = player in players and players[player] != before and self._took_part(name, player)
                if differs and not self._is_unchanged(player, before, players[player], last_edited):
                    del players[player]
        self._note_game_source(name, arm.rules)
        deterministic = (self._deterministic_in(name) - players.keys()) | (arm.deterministic & players.keys())
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO run VALUES (?, ?)",
                (_DETERMINISTIC + name, json.dumps(sorted(deterministic))),
            )
            row = (name, arm.rules.env_id, json.dumps(arm.rules.options), json.dumps(arm.labels))
            connection.execute("INSERT OR IGNORE INTO arms VALUES (?, ?, ?, ?)", row)
            outline = json.dumps(arm.rules.definition.outline())
            connection.execute("INSERT OR REPLACE INTO run VALUES (?, ?)", (_GAME + name, outline))
            connection.executemany(
                "INSERT INTO players VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET description = excluded.description",
                [(name, player, json.dumps(description)) for player, description in players.items()],
            )

    def seat_panel(self, members: Mapping[str, Any], players: Container[str]) -> dict[str, str]:
        """From the members' descriptions: each one's own name, by its name in the run.

        A member must be the same in every arm, and a stored one makes way for a player that takes its name.
        """
        query = "SELECT name, arm, description, MIN(rowid) FROM players GROUP BY name"
        stored = {name: (arm, text) for name, arm, text, _ in self._database.read(query)} if members else {}
        own_names = {}
        for member, description in members.items():
            marked = marked_as_panel(member)
            name = marked if marked in stored else member
            if name in stored and self._took_part(stored[name][0], name):
                with self._database.decoding():
                    before = json.loads(stored[name][1])
                self._refuse(described_changes(f"the panel's {member}", before, description))
            if member in players and name == member:
                self._rename(member, name := marked)
            own_names[name] = member
        return own_names

    def arm_names(self) -> list[str]:
        """The oldest comes first."""
        return [name for (name,) in self._database.read("SELECT name FROM arms ORDER BY rowid")]

    def restore(
        self, records: Records, rows: NDArray[np.int32], arm: str, names: tuple[str, str]
    ) -> NDArray[np.int32]:
        """Fill in those of one seating's rows that are stored, and give the rest."""
        if not (self._has_matches and len(rows)):
            return rows
        row_of = dict(zip(records.repetition[rows].tolist(), rows.tolist(), strict=True))
        query = (
            f"SELECT repetition, {matches.OUTCOME_COLUMNS} FROM matches "
            "WHERE (arm, player_a, player_b) = (?, ?, ?) AND repetition BETWEEN ? AND ?"
        )
        found = self._database.read(query, arm, *names, min(row_of), max(row_of))
        found = [values for values in found if values[0] in row_of]
        with self._database.decoding():
            matches.fill_from(records, np.array([row_of[values[0]] for values in found], np.intp), found)
        return np.asarray(rows[records.rounds[rows] == 0])

    def add_matches(self, records: Records, rows: NDArray[np.intp], played: Played) -> None:
        if self._database.path:  # a run in memory has them in its records already
            self._insert(matches.to_rows(records, rows, played.moves))

    def add_records(self, records: Records) -> None:
        """Also in a run in memory, so that `restore` finds them. A match that is stored already stays."""
        self._has_matches = True
        for has_moves in (True, False):
            chosen = np.flatnonzero(records.has_moves == has_moves)
            for start in range(0, len(chosen), _MATCHES_AT_A_TIME):
                rows = chosen[start : start + _MATCHES_AT_A_TIME]
                moves = records.moves(rows) if has_moves else None
                self._insert(matches.to_rows(records, rows, moves), "INSERT OR IGNORE")

    def conclude(self, findings: Mapping[str, Finding], unfinished: str) -> dict[str, Finding]:
        """Gives the run's findings. Until it is finished, earlier ones stand in for those not yet made."""
        if not self._database.path:
            return dict(findings)
        current = stored_findings.write(self._database, findings, bool(unfinished))
        self._set(unfinished=unfinished, versions=self.info.versions, design=self.info.design)
        return current

    def keep_once(self, documents: Mapping[str, Any]) -> None:
        """Commit JSON data by name. A name that is taken keeps what it has."""
        with self._database.transaction(durable=True) as connection:
            rows = [(_DOCUMENT + name, json.dumps(data)) for name, data in documents.items()]
            connection.executemany("INSERT OR IGNORE INTO run VALUES (?, ?)", rows)

    def read_documents(self) -> dict[str, Any]:
        with self._database.decoding():
            stored = self._database.read("SELECT * FROM run WHERE key GLOB ? ORDER BY rowid", f"{_DOCUMENT}*")
            return {key.removeprefix(_DOCUMENT): json.loads(text) for key, text in stored}

    def read_findings(self) -> dict[str, Finding]:
        return stored_findings.read(self._database)

    def read_matches(self) -> tuple[dict[str, ArmInfo], Records]:
        """Every arm and match, in an order that doesn't depend on which finished first."""
        read, catalog = self._database.read, Catalog()
        with self._database.decoding():
            # Matches come first: if the run is still going, later reads then hold all that they name.
            stored = read(
                f"SELECT arm, player_a, player_b, repetition, seed, {matches.OUTCOME_COLUMNS} FROM matches"
            )
            players = read("SELECT arm, name, description FROM players ORDER BY rowid")
            arms = {
                name: ArmInfo(
                    self._rules_of(name, env_id, options),
                    json.loads(labels),
                    {},
                    self._deterministic_in(name),
                )
                for name, env_id, options, labels in read("SELECT * FROM arms ORDER BY rowid")
            }
            catalog.arms = {name: number for number, name in enumerate(arms)}
            for arm, player, description in players:
                arms[arm].players[player] = json.loads(description)
                catalog.enter(arm, [player])
            records = Records.unplayed(catalog, len(stored))
            records.arm[:] = [catalog.arms[values[0]] for values in stored]
            records.player[:] = [[catalog.players[values[1 + seat]] for values in stored] for seat in (0, 1)]
            records.repetition[:] = [values[3] for values in stored]
            records.seed[:] = [values[4] for values in stored]
            matches.fill_from(records, np.arange(len(stored)), stored)
        pair = np.sort(records.player, axis=0)
        return arms, records.take(
            np.lexsort((records.player[0], records.repetition, pair[1], pair[0], records.arm))
        )

    def has_begun(self, arm: str) -> bool:
        """Whether any match or call of this arm is stored."""
        query = "SELECT 1 FROM {} WHERE arm = ? LIMIT 1"
        return any(self._database.read(query.format(table), arm) for table in ("matches", "calls"))

    def count_matches(self) -> int:
        return int(self._database.read("SELECT COUNT(*) FROM matches")[0][0])

    def hold(self, arm: str, setup: Mapping[str, Any]) -> None:
        """Keep JSON data on how an arm is set up, for a resumed plan to compare."""
        self._set(**{_HELD + arm: setup})

    def held(self, arm: str) -> dict[str, Any]:
        stored = self._database.read("SELECT value FROM run WHERE key = ?", _HELD + arm)
        with self._database.decoding():
            return dict(json.loads(stored[0][0])) if stored else {}

    def _take_new_edges(self, info: RunInfo) -> None:
        """More edges are only more matches. With fewer, the file would not hold the graph that was given."""
        if EDGES not in self.info.design or EDGES not in info.design:
            return
        stored, given = ({tuple(edge) for edge in each.design[EDGES]} for each in (self.info, info))
        if dropped := stored - given:
            first, second = map(printable, min(dropped))
            raise self._database.error(
                f"its edges have changed: it joins {first} and {second}. Edges can be added but not taken "
                "away, so put it back, or keep this run in a new file"
            )
        self.info = replace(self.info, design={**self.info.design, EDGES: info.design[EDGES]})

    def _rename(self, old: str, new: str) -> None:
        with self._database.transaction(durable=True) as connection:
            for table, columns in _NAME_COLUMNS.items():
                for column in columns:
                    connection.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new, old))

    def _note_game_source(self, arm: str, rules: Rules) -> None:
        if is_ours(type(rules.definition)):
            return
        key, source = _GAME_SOURCE + arm, source_hash(rules.definition)
        stored = self._database.read("SELECT value FROM run WHERE key = ?", key)
        if not (stored and self.has_begun(arm)):
            self._set(**{key: source})
        elif stored != [(json.dumps(source),)]:
            doubt = f"the code of the game {rules.game} has changed, but its stored matches are kept"
            warnings.warn(f"{doubt}. If its rules have changed, keep this run in a new file", stacklevel=2)

    def _rules_of(self, arm: str, env_id: str, options: str) -> Rules:
        stored = self._database.read("SELECT value FROM run WHERE key = ?", _GAME + arm)
        return stored_rules(env_id, json.loads(options), json.loads(stored[0][0]) if stored else None)

    def _deterministic_in(self, arm: str) -> frozenset[str]:
        stored = self._database.read("SELECT value FROM run WHERE key = ?", _DETERMINISTIC + arm)
        with self._database.decoding():
            return frozenset(name for (names,) in stored for name in json.loads(names))

    def _is_unchanged(self, name: str, stored: Any, given: Any, last_edited: Callable[[str], float]) -> bool:
        """Refuses another description, and warns of other code."""
        remedy = "To play it afresh and keep the other matches, enter it under a new name: NAME=SPEC"
        if changes := list(described_changes(name, stored, given)):
            raise self._database.error(f"{'; '.join(changes[:5])}. {remedy}")
        started = datetime.fromisoformat(self.info.created).timestamp() + 1  # it is rounded down
        if has_same_code(stored, given, lambda: last_edited(name) < started):
            return True
        doubt = f"{printable(name)} may have changed, but its stored matches are kept"
        warnings.warn(f"{doubt}. {remedy}", stacklevel=2)
        return False

    def _took_part(self, arm: str, player: str) -> bool:
        query = "SELECT 1 FROM {} WHERE arm = ?1 AND ?2 IN ({}) LIMIT 1"
        places = (("matches", "player_a, player_b"), ("calls", "player, player_a, player_b"))
        return any(self._database.read(query.format(*place), arm, player) for place in places)

    def _insert(self, rows: Iterable[tuple[Any, ...]], verb: str = "INSERT") -> None:
        if not self._written:
            self._set(unfinished=_NOT_CONCLUDED, versions=self.info.versions, design=self.info.design)
            stored_findings.mark_as_earlier(self._database)
            self._written = True
        with self._database.transaction() as connection:
            connection.executemany(f"{verb} INTO matches VALUES ({', '.join('?' * 14)})", rows)

    def _start_over(self, info: RunInfo) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM arms")
            connection.execute("DELETE FROM players")
            connection.executemany(
                "DELETE FROM run WHERE key GLOB ?", [[f"{_DETERMINISTIC}*"], [f"{_GAME}*"]]
            )
            if _identity(self.info) != _identity(info):
                connection.execute("DELETE FROM run WHERE key GLOB ?", [f"{_DOCUMENT}*"])
        self._set(**{**asdict(info), "unfinished": _NOT_CONCLUDED})
        self.info = info

    def _set(self, **values: Any) -> None:
        with self._database.transaction() as connection:
            rows = [(key, json.dumps(value)) for key, value in values.items()]
            connection.executemany("INSERT OR REPLACE INTO run VALUES (?, ?)", rows)

    def _refuse_changes(self, stored: Any, given: Any) -> None:
        self._refuse(differences(stored, given))

    def _refuse(self, found: Iterable[str]) -> None:
        if changes := list(found):
            raise self._database.error(
                f"{'; '.join(changes[:5])}. Change it back, or keep this run in a new file"
            )


def _settings(rules: Rules) -> dict[str, Any]:
    """A title changes no match. A model's prompt may hold it, but the stored calls guard that."""
    outline = {key: value for key, value in rules.definition.outline().items() if key != "title"}
    return {**rules.options, "the game's": outline}


def _identity(info: RunInfo) -> dict[str, Any]:
    return {**info.design, "the kind of run": info.kind, "seed": info.seed}


@contextmanager
def _in_one_piece(file: Path) -> Iterator[Path]:
    """A path to write to, which becomes `file` if all goes well."""
    target = file.resolve()
    with tempfile.TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
        yield (draft := Path(folder, target.name))
        if Path(f"{draft}-wal").exists():  # closing it could not fold the log in
            raise StoreError(f"can't write the run {file}: the disk failed or is full")
        draft.replace(target)


@contextmanager
def _sole_writer(file: Path) -> Iterator[None]:
    """The system drops this lock when its holder dies, so a killed run never blocks its own resuming."""
    import filelock

    lock = filelock.FileLock(f"{file.resolve()}.lock", timeout=0)
    try:
        if (taken := Path(lock.lock_file)).is_file() and taken.stat().st_size:  # ours are empty
            raise StoreError(
                f"can't write the run {file}: its lock would replace {taken}. Choose another name"
            )
        file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise StoreError(f"can't use the run {file}: another process is writing it") from None
    except OSError as error:
        raise StoreError(f"can't write the run {file}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
