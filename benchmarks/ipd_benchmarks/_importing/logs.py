"""From rows to matches, for each layout that a log can have."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ipd_benchmarks._importing.columns import plain
from ipd_benchmarks._importing.sheet import Row, Sheet, number_in, row_error
from ipd_env.hosting import MAX_NAME_LENGTH
from ipd_env.support import brief

_AXELROD = ("interactionindex", "playerindex", "playername", "actions")


class Turn(NamedTuple):
    """One player's part of a round, as the file spells it. What the file doesn't give is empty."""

    row: int
    move: str
    points: str = ""
    total: str = ""
    reasoning: str = ""


@dataclass
class LoggedMatch:
    players: tuple[str, str]
    rounds: list[tuple[Turn, Turn]] = field(default_factory=list)
    label: str = ""


class _Entry(NamedTuple):
    match: str
    round: int | None
    players: tuple[str, str]
    turns: tuple[Turn, Turn]


def is_axelrod(header: Row) -> bool:
    return set(_AXELROD) <= set(map(plain, header.cells))


def axelrod_matches(sheet: Sheet) -> list[LoggedMatch]:
    """Each interaction has a row for each player, with all of its moves in one cell."""
    titles = [plain(cell) for cell in sheet.header.cells]
    interaction, index, name, actions = map(titles.index, _AXELROD)
    names: dict[str, str] = {}
    sides: dict[str, list[tuple[Row, str, list[Turn]]]] = {}
    for row in sheet.rows:
        cells = row.cells
        if cells[index] not in names:
            unique, copy = _name(cells[name], row.number), 1
            while unique in names.values():
                unique = f"{cells[name]}#{(copy := copy + 1)}"
            names[cells[index]] = unique
        score = cells[titles.index("score")] if "score" in titles else ""
        letters = cells[actions]
        alike = {letter: Turn(row.number, letter) for letter in set(letters)}
        turns = [*map(alike.__getitem__, letters[:-1]), Turn(row.number, letters[-1:], total=score)]
        sides.setdefault(cells[interaction], []).append((row, names[cells[index]], turns))
    matches = []
    for number, both in sides.items():
        if len(both) != 2 or len(both[0][2]) != len(both[1][2]):
            cause = f"interaction {brief(number)} needs two rows with equally many actions"
            raise row_error(both[-1][0].number, cause)
        (_, first, own), (_, second, other) = both
        matches.append(LoggedMatch((first, second), list(zip(own, other, strict=True))))
    return matches


def logged_matches(sheet: Sheet, columns: Mapping[str, int]) -> list[LoggedMatch]:
    reader = _Reader(columns)
    entries = list(reader.joined(sheet.rows) if "move" in columns else map(reader.whole_round, sheet.rows))
    first_round = 0 if any(entry.round == 0 for entry in entries) else 1
    if "match" in columns and "round" in columns:
        order = {key: place for place, key in enumerate(dict.fromkeys((e.match, e.players) for e in entries))}
        entries.sort(key=lambda entry: (order[entry.match, entry.players], entry.round))
    matches: list[LoggedMatch] = []
    current: dict[tuple[str, tuple[str, str]], LoggedMatch] = {}
    for entry in entries:
        key = entry.match, entry.players
        if key not in current or ("match" not in columns and entry.round == first_round):
            current[key] = LoggedMatch(entry.players, label=entry.match)
            matches.append(current[key])
        expected = first_round + len(current[key].rounds)
        if entry.round not in (None, expected):
            raise row_error(
                entry.turns[0].row,
                f"round {expected} of {' against '.join(map(brief, entry.players))} should come next, not "
                f"round {entry.round}. Is a row missing or repeated, or is a column of matches needed?",
            )
        current[key].rounds.append(entry.turns)
    return matches


def told_once(matches: list[LoggedMatch]) -> list[LoggedMatch]:
    """If every match is there twice, once from each player's side, the two accounts are joined."""
    waiting: dict[object, list[LoggedMatch]] = {}
    joined = []
    for match in matches:
        moves = tuple(tuple(both[seat].move.casefold() for both in match.rounds) for seat in (0, 1))
        if earlier := waiting.get((match.label, match.players[::-1], moves[::-1])):
            first = earlier.pop(0)
            rounds = [(own[0], other[0]) for own, other in zip(first.rounds, match.rounds, strict=True)]
            joined.append(LoggedMatch(first.players, rounds))
        else:
            waiting.setdefault((match.label, match.players, moves), []).append(match)
    return matches if any(waiting.values()) else joined


class _Reader:
    def __init__(self, columns: Mapping[str, int]) -> None:
        self._columns = columns
        self._spellings: dict[str, str] = {}

    def whole_round(self, row: Row) -> _Entry:
        players = self._player(row, "_a"), self._player(row, "_b")
        return _Entry(*self._place(row), players, (self._turn(row, "_a"), self._turn(row, "_b")))

    def joined(self, rows: list[Row]) -> Iterator[_Entry]:
        """Rounds from a log with a row for each player. Whoever appears first in a match has seat 0."""
        rounds: dict[tuple[str, int | None], list[Row]] = {}
        for row in rows:
            rounds.setdefault(self._place(row), []).append(row)
        seatings: dict[str, tuple[str, str]] = {}
        for (match, round), both in rounds.items():
            if len(both) != 2:
                cause = (
                    f"round {round} of match {brief(match)} needs two rows, one a player, but has {len(both)}"
                )
                raise row_error(both[-1].number, cause)
            players = self._player(both[0], ""), self._player(both[1], "")
            seating = seatings.setdefault(match, players)
            if players not in (seating, seating[::-1]):
                raise row_error(both[-1].number, f"match {brief(match)} began with other players")
            first, second = both if players == seating else both[::-1]
            yield _Entry(match, round, seating, (self._turn(first, ""), self._turn(second, "")))

    def _cell(self, row: Row, role: str) -> str:
        return row.cells[self._columns[role]] if role in self._columns else ""

    def _place(self, row: Row) -> tuple[str, int | None]:
        match = self._cell(row, "match").casefold()
        if "match" in self._columns and not match:
            raise row_error(row.number, "the match is empty")
        if "round" not in self._columns:
            return match, None
        round = number_in(text := self._cell(row, "round"), row.number, "the round")
        if not round.is_integer():
            raise row_error(row.number, f"the round should be a whole number, but is {brief(text)}")
        return match, int(round)

    def _player(self, row: Row, seat: str) -> str:
        name = _name(self._cell(row, f"player{seat}"), row.number)
        folded = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        folded = re.sub(r"^(\d+)\.0$", r"\1", folded)  # a column of numbered subjects, saved as floats
        return self._spellings.setdefault(folded, name)

    def _turn(self, row: Row, seat: str) -> Turn:
        return Turn(row.number, *[self._cell(row, role + seat) for role in Turn._fields[1:]])


def _name(text: str, row: int) -> str:
    if not 0 < len(text) <= MAX_NAME_LENGTH:
        raise row_error(
            row, f"a player's name must have 1 to {MAX_NAME_LENGTH:,} characters, not {brief(text)}"
        )
    return text
