"""The log's words for moves, and cells that list a whole match."""

import ast
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from ipd_benchmarks._importing.cells import folded
from ipd_benchmarks._importing.tables import cell_text
from ipd_env import Game, InputError, TurnGame
from ipd_env.support import brief

MISSING, UNKNOWN = -1, -2
_SEPARATOR = re.compile(r"[,;|]")
_LIST_MARKS = ("[]", "()")


@dataclass(frozen=True)
class Vocabulary:
    """`moves[seat]` gives the move of each folded word, or MISSING."""

    moves: tuple[dict[str, int], ...]
    expected: tuple[tuple[str, ...], ...]
    labelled: bool

    @classmethod
    def of(
        cls, names: Sequence[Sequence[str]], labels: Sequence[Sequence[str]] | None, missing: Sequence[str]
    ) -> Self:
        """`names` are the game's own, for each seat. Without labels, they and their initials are known."""
        moves = []
        for seat, words in enumerate(labels or names):
            known = {folded(word): move for move, word in enumerate(words) if word}
            if not len(known) == len(words) == len(names[seat]):
                advice = "" if names[0] == names[1] else ". Give them once for each seat"
                raise InputError(
                    f"labels needs a different word for each of: {', '.join(names[seat])}{advice}"
                )
            initials = {word[0]: move for word, move in known.items() if word[0].isalpha()}
            if not labels and len(initials) == len(known):
                known = initials | known
            if both := known.keys() & set(map(folded, missing)):
                raise InputError(f"{brief(min(both))} can't be both a move and a missing move")
            moves.append(known | dict.fromkeys(map(folded, missing), MISSING))
        return cls(tuple(moves), tuple(map(tuple, labels or names)), bool(labels))

    def move(self, seat: int, word: str) -> int:
        return self.moves[seat].get(folded(word), UNKNOWN)

    def knows(self, word: str) -> bool:
        return any(self.move(seat, word) != UNKNOWN for seat in (0, 1))

    def listed(self, cell: str) -> Sequence[str]:
        """The moves in a cell such as "['C', 'D']", "C D" or "CD"."""
        if self.knows(cell):
            return [cell]
        # Most and not all, so that a stray letter is named as one.
        letters = sum(cell.count(letter) for letter in set(cell) if letter.strip() and self.knows(letter))
        if 2 * letters > len(cell) and not (_SEPARATOR.search(cell) or " " in cell or is_list(cell)):
            return cell
        return items_in(cell)

    def complaint(self, seat: int, word: str, used: Sequence[str]) -> str:
        if not word:
            return "a move is empty, and none is made up in its place. If it is a time-out, add --missing ''"
        expected = self.expected[seat]
        cause = f"the move {brief(word)} is not "
        cause += " or ".join(expected) if len(expected) < 6 else f"one of {brief(expected)}"
        if is_list(word):
            return f"{cause}. If each row lists a whole match, add --column round="
        if self.labelled or any(self.move(seat, other) >= 0 for other in used):
            cause += f". If it is a time-out, add --missing {brief(word)}"
        if not self.labelled:
            usage = ",".join(name.upper() for name in expected[:6]) + (",…" if expected[6:] else "")
            cause += f". The file uses {brief(list(used[:6]))}: say what they mean with --labels {usage}"
        return cause


def action_names(game: Game) -> list[tuple[str, ...]]:
    """What a log can call each seat's moves. Waiting in a game of turns is none of them."""
    if isinstance(game, TurnGame):
        return [tuple(map(str, game.moves))] * 2
    return [game.actions_of(seat) for seat in (0, 1)]


def labels_by_seat(labels: Any) -> list[list[str]] | None:
    if labels is None:
        return None
    given = words_in(labels, keep_lists=True)
    if len(given) == 2 and all(isinstance(each, list | tuple) for each in given):
        return [words_in(each) for each in given]
    return [words_in(given)] * 2


def words_in(given: Any, keep_lists: bool = False) -> list[Any]:
    """From a list, or from one text with commas."""
    if isinstance(given, str):
        given = given.split(",")
    elif not hasattr(given, "__iter__"):
        given = [given]
    return [word if keep_lists and isinstance(word, list | tuple) else cell_text(word) for word in given]


def is_list(cell: str) -> bool:
    return cell[:1] + cell[-1:] in _LIST_MARKS


def items_in(cell: str) -> list[str]:
    """A JSON or Python list, or items between commas, semicolons, bars or spaces."""
    if is_list(cell):
        # NumPy prints no commas, and Python would read its ['C' 'D'] as the one word CD.
        for parse in (json.loads, ast.literal_eval) if "," in cell else (json.loads,):
            try:
                if isinstance(items := parse(cell), list | tuple):
                    return [cell_text(item) for item in items]
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
        cell = cell[1:-1]
    items = _SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell.split()
    return [item.strip().strip("'\"") for item in items]
