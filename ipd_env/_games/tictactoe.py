"""Tic-tac-toe. A position is each seat's marks, as nine bits."""

from collections.abc import Iterable
from typing import TypeAlias

from ipd_env._games.turns import TurnGame
from ipd_env._support.random import ScalarOrArray

_Marks: TypeAlias = tuple[int, int]

CELLS = 9
PASS = 9
_FULL = 2**CELLS - 1
_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


class TicTacToe(TurnGame):
    name = "tictactoe"
    title = "Tic-tac-toe"
    moves = tuple(map(str, range(CELLS)))
    max_turns = CELLS + 1  # one to spare, as in the first release's rules
    sides = ("X", "O")
    board_columns = 3

    def start(self) -> _Marks:
        return 0, 0

    def legal(self, position: _Marks, seat: int) -> list[int]:
        taken = position[0] | position[1]
        return [cell for cell in range(CELLS) if not taken >> cell & 1]

    def after(self, position: _Marks, seat: int, move: int) -> _Marks:
        first, second = position
        return (first, second | 1 << move) if seat else (first | 1 << move, second)

    def result(self, position: _Marks, seat: int) -> tuple[int, int] | None:
        if any(position[1 - seat] & line == line for line in _LINES):
            return (1, -1) if seat else (-1, 1)
        return (0, 0) if position[0] | position[1] == _FULL else None

    def features(self, position: _Marks, seat: int) -> list[int]:
        return [marks >> cell & 1 for marks in (position[seat], position[1 - seat]) for cell in range(CELLS)]

    def board(self, position: _Marks) -> tuple[int | None, ...]:
        first, second = position
        return tuple(0 if first >> cell & 1 else 1 if second >> cell & 1 else None for cell in range(CELLS))

    def describe(self, position: _Marks) -> str:
        """Three lines of text, with each free cell's number in its place."""
        holders = self.board(position)
        cells = [str(cell) if seat is None else self.sides[seat] for cell, seat in enumerate(holders)]
        return "\n".join(" ".join(cells[start : start + 3]) for start in (0, 3, 6))

    def explain(self) -> str:
        return "Three in a line win, and an illegal move loses."


GAME = TicTacToe()

# OUTGOING: all below goes once its importers have moved to the game's own methods.
MARKS, FULL, LINES = "XO", _FULL, _LINES
TicTacToe.actions = GAME.actions_of(0)  # type: ignore[attr-defined]


def has_line(marks: ScalarOrArray) -> ScalarOrArray:
    found: ScalarOrArray = False
    for line in LINES:
        found = found | (marks & line == line)
    return found


def is_free(taken: ScalarOrArray, cell: ScalarOrArray) -> ScalarOrArray:
    return (FULL & ~taken) >> cell & 1 == 1


def take_turn(
    mover: ScalarOrArray, waiter: ScalarOrArray, cell: ScalarOrArray, waiter_action: ScalarOrArray = PASS
) -> tuple[ScalarOrArray, ScalarOrArray, ScalarOrArray]:
    """The mover's marks after a turn, the mover's score (1, 0 or -1), and whether the game is over.

    An illegal action forfeits and leaves the board as it was. The mover is judged first.
    """
    legal = is_free(mover | waiter, cell)
    marks = mover | (legal & (waiter_action == PASS)) * 1 << cell
    won = has_line(marks) | (legal & (waiter_action != PASS))
    score = won * 1 + legal * 1 - 1
    return marks, score, (score != 0) | (marks | waiter == FULL)


def marks_after(rounds: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """Both seats' marks after these (seat 0, seat 1) actions."""
    marks = [0, 0]
    for round, actions in enumerate(rounds):
        mover = round % 2
        marks[mover] = take_turn(marks[mover], marks[1 - mover], actions[mover], actions[1 - mover])[0]
    return marks[0], marks[1]


def draw_board(board: tuple[int | None, ...]) -> str:
    """Three lines of text, with each free cell's number in its place."""
    cells = [str(cell) if seat is None else MARKS[seat] for cell, seat in enumerate(board)]
    return "\n".join(" ".join(cells[start : start + 3]) for start in (0, 3, 6))
