"""Step 5: a log as arrays, whichever layout it had."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._importing.cells import (
    TextColumn,
    categories,
    codes_of,
    first_true,
    folded,
    number_or_nan,
    read_each,
    row_error,
)
from ipd_benchmarks._importing.columns import Columns
from ipd_benchmarks._importing.matches import in_matches
from ipd_benchmarks._importing.words import Vocabulary, is_list, items_in

_ROUNDS_AT_A_TIME = 20_000
_ABOUT_A_MATCH = ("arm", "match", "player_a", "player_b", "row", "row_b")
_NUMBERS = ("points", "total")


@dataclass(frozen=True)
class Log:
    """`matches` has a row for each match: its players, `row`, `rounds`, and what else the file says of it.

    `cells` has the rounds of all matches end to end, as [seat, round]: `move` as an index into `words`, and
    `row`, `points`, `total` and `reasoning` where the file has them. A game of turns has one line of them,
    the mover's, and may have its `player` and `seat`.
    """

    matches: pd.DataFrame
    cells: dict[str, NDArray[Any]]
    words: list[str]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return self.matches["rounds"].to_numpy(np.int64)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def lists_matches(self) -> bool:
        """Whether the file has a row for each match."""
        return "row" not in self.cells

    def match_of(self, round: Any) -> Any:
        return np.searchsorted(self.starts, round, side="right") - 1

    def row(self, seat: int, round: Any) -> int:
        """Where the file has this seat's part of a round."""
        if not self.lists_matches:
            return int(self.cells["row"][seat, round])
        return int(
            self.matches["row_b" if seat and "row_b" in self.matches else "row"].iloc[self.match_of(round)]
        )

    def naming(self, role: str, title: str) -> str:
        """The options that give a role's columns this title, in the layout that the file had."""
        roles = [role] if "row_b" in self.matches else [f"{role}_a", f"{role}_b"]
        return " ".join(f"--column {each}={title}" for each in roles)

    def take(self, chosen: NDArray[Any]) -> Self:
        if np.array_equal(chosen, np.arange(len(self.matches))):
            return self
        lengths = self.lengths[chosen]
        rounds = np.repeat((self.starts[chosen] - np.cumsum(lengths) + lengths).astype(np.int32), lengths)
        rounds += np.arange(len(rounds), dtype=np.int32)
        cells = {name: values[:, rounds] for name, values in self.cells.items()}
        return replace(self, matches=self.matches.iloc[chosen], cells=cells)

    def parts(self) -> Iterator[Self]:
        """A few matches at a time, so that what is worked out for each round takes little memory."""
        edges = [*np.flatnonzero(np.diff(self.starts // _ROUNDS_AT_A_TIME, prepend=-1)), len(self.matches)]
        for first, end in pairwise(edges):
            rounds = slice(self.starts[first], self.starts[end - 1] + self.lengths[end - 1])
            cells = {name: values[:, rounds] for name, values in self.cells.items()}
            yield replace(self, matches=self.matches.iloc[first:end], cells=cells)

    def swapped(self, chosen: NDArray[np.bool_]) -> Self:
        """With the seats of these matches exchanged."""
        rounds, matches = np.repeat(chosen, self.lengths), self.matches.copy()
        for first, second in (("player_a", "player_b"), ("final_a", "final_b"), ("row", "row_b")):
            if second in matches:
                matches[first] = self.matches[first].where(~chosen, self.matches[second])
                matches[second] = self.matches[second].where(~chosen, self.matches[first])
        cells = {name: np.where(rounds, values[::-1], values) for name, values in self.cells.items()}
        return replace(self, matches=matches, cells=cells)


def log_of(frame: pd.DataFrame, columns: Columns, vocabulary: Vocabulary, rematched: bool) -> Log:
    """`frame` has both players in each row."""
    seats = ("_a", "_b") if "move_b" in frame else ("",)
    if columns.is_axelrod or ("round" not in frame and _lists_matches(frame[f"move{seats[0]}"], vocabulary)):
        return _of_lists(frame, seats, vocabulary)
    if not {"match", "round"} & set(frame):
        raise row_error(
            columns.header.number,
            "no column looks like round or match. Name one: --column round=NAME or --column match=NAME. "
            "If each row lists a whole match, give the words or letters for its moves with --labels",
        )
    frame, starts = in_matches(frame, rematched)
    matches = frame[_about_a_match(frame)].take(starts).assign(rounds=np.diff(starts, append=len(frame)))
    matches["row"] = np.minimum.reduceat(frame["row"].to_numpy(), starts)
    rows = [frame["row"], frame.get("row_b", frame["row"])][: len(seats)]
    words, moves = _shared_words([frame[f"move{seat}"].array for seat in seats])
    cells = {"move": moves, "row": np.stack(rows)}
    for role in (*_NUMBERS, "reasoning"):
        given = [frame[role + seat].array if role + seat in frame else None for seat in seats]
        if any(column is not None for column in given):
            cells[role] = np.stack([_values(role, *both) for both in zip(given, rows, strict=True)])
    if len(seats) == 1:
        cells |= {role: codes_of(frame[role])[None] for role in ("player", "seat") if role in frame}
    return Log(matches, cells, words).take(np.argsort(matches["row"].to_numpy(), kind="stable"))


def _about_a_match(frame: pd.DataFrame) -> list[str]:
    seat = ["seat"] if "move_b" in frame else []
    return [role for role in (*_ABOUT_A_MATCH, *seat) if role in frame]


def _lists_matches(moves: "pd.Series[Any]", vocabulary: Vocabulary) -> bool:
    """Whether most cells, or most distinct ones, hold several moves. A rare one is a slip of the hand."""
    lists = np.array([is_list(cell) or len(vocabulary.listed(cell)) > 1 for cell in moves.cat.categories])
    return bool(lists.mean() > 0.5 or lists[codes_of(moves)].mean() >= 0.5)


def _of_lists(frame: pd.DataFrame, seats: Sequence[str], vocabulary: Vocabulary) -> Log:
    """Each row is a match. A lone number in it is the match's total."""
    matches = frame[_about_a_match(frame)].copy()
    rows = [frame["row"].to_numpy(), frame.get("row_b", frame["row"]).to_numpy()]
    moves, lengths = zip(*(_unlisted(frame[f"move{seat}"], vocabulary.listed) for seat in seats), strict=True)
    if (empty := first_true(lengths[0] == 0)) is not None:
        raise row_error(rows[0][empty], "it lists no moves")
    if (uneven := first_true(lengths[0] != lengths[-1])) is not None:
        both = f"{lengths[0][uneven]:,} and {lengths[1][uneven]:,}"
        raise row_error(rows[1][uneven], f"the players need equally many moves, but have {both}")
    matches["rounds"] = length = lengths[0]
    words, codes = _shared_words(moves)
    cells = {"move": codes}
    for role in (*_NUMBERS, "reasoning"):
        for seat, suffix in enumerate(seats):
            if role + suffix not in frame:
                continue
            items, counts = _unlisted(frame[role + suffix], partial(_items, role=role))
            lone = (counts == 1) & (length > 1)
            if (wrong := first_true((counts != length) & (counts > 1))) is not None:
                cause = f"it lists {length[wrong]:,} moves, but {counts[wrong]:,} entries as the {role}"
                raise row_error(rows[seat][wrong], cause)
            values = _values(role, items, np.repeat(rows[seat], counts))
            if role in _NUMBERS and lone.any():
                for each in seats:
                    matches[f"final{each}"] = matches.get(f"final{each}", np.nan)
                matches.loc[lone, f"final{suffix}"] = values[np.repeat(lone, counts)]
                values, counts = values[np.repeat(~lone, counts)], np.where(lone, 0, counts)
            if len(values):
                blank = np.nan if role in _NUMBERS else ""
                filled = cells.setdefault(role, np.full(codes.shape, blank, values.dtype))
                shifts = np.cumsum(length) - length - (np.cumsum(counts) - counts)
                filled[seat, np.repeat(shifts, counts) + np.arange(len(values))] = values
    return Log(matches, cells, words)


def _items(cell: str, role: str) -> list[str]:
    if is_list(cell) or (role in _NUMBERS and len(items_in(cell)) > 1 + (cell.count(",") == 1)):
        return items_in(cell)  # not for one comma, which is taken for a decimal one
    return [cell] if cell else []


def _unlisted(
    column: "pd.Series[Any]", split: Callable[[str], Sequence[str]]
) -> tuple[Any, NDArray[np.int64]]:
    """The items of all cells end to end, and how many each cell has."""
    items, counts = TextColumn(), np.empty(len(column), np.int64)
    for place, cell in enumerate(column):
        items.extend(listed := split(cell))
        counts[place] = len(listed)
    return items.finished(), counts


def _shared_words(columns: Sequence[Any]) -> tuple[list[str], NDArray[Any]]:
    """Each word as it is first spelt, and every cell's place among them."""
    spellings: dict[str, str] = {}
    texts = [spellings.setdefault(folded(word), word) for column in columns for word in column.categories]
    shared = categories(texts, np.arange(len(texts)))
    offsets = np.cumsum([0, *(len(column.categories) for column in columns)])
    codes = [shared.codes[offset:][column.codes] for offset, column in zip(offsets, columns, strict=False)]
    return list(shared.categories), np.stack(codes)


def _values(role: str, column: Any, rows: Any) -> NDArray[Any]:
    if role not in _NUMBERS:
        return np.full(len(rows), "", object) if column is None else np.asarray(column, object)
    if column is None:
        return np.full(len(rows), np.nan)
    column = column.remove_unused_categories()
    numbers = read_each(column, rows, partial(number_or_nan, what=f"the {role}"))
    return np.asarray(np.array(numbers, np.float64)[column.codes])
