"""Tic-tac-toe. A seat's marks are nine bits, so the same rules serve ints and arrays."""

from collections.abc import Iterable

from ipd_env._games.game import COMMON_OPTIONS, Game
from ipd_env._support.random import ScalarOrArray

CELLS = 9
PASS = 9
MARKS = "XO"
FULL = 2**CELLS - 1
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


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


GAME = Game(
    name="tictactoe",
    version=0,
    title="Tic-tac-toe",
    actions=(*map(str, range(CELLS)), "pass"),
    symbols="012345678-",
    options=COMMON_OPTIONS,
    payoffs=None,
)
