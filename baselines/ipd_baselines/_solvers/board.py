"""Tic-tac-toe, solved against perfect play or against a player whose chances are known."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

from ipd_baselines._library.board import move_values
from ipd_baselines._solvers.gap_game import Position
from ipd_env import PASS, View
from ipd_env._games.tictactoe import CELLS, is_free, take_turn

# From the mover's marks and the waiter's marks, the chance that the mover takes each cell.
CellChances: TypeAlias = Callable[[int, int], Mapping[int, float]]


def own_marks_first(view: View) -> tuple[int, int]:
    marks = view._marks
    return marks[view.seat], marks[1 - view.seat]


def board_position(view: View) -> Position:
    mine, theirs = own_marks_first(view)
    if view.round % 2 != view.seat:
        value = 0.0 - max(move_values(theirs, mine).values())
        return Position(value, {PASS: value}, {PASS: 1.0})
    values = {cell: float(value) for cell, value in move_values(mine, theirs).items()}
    best = [cell for cell, value in values.items() if value == max(values.values())]
    return Position(values[best[0]], values, {cell: (cell in best) / len(best) for cell in values})


class BoardPlan:
    """The expected result of each cell against one opponent, worked out as positions are met."""

    def __init__(self, chances: CellChances) -> None:
        self.chances = chances
        self._known: dict[tuple[int, int], dict[int, float]] = {}

    @property
    def positions(self) -> int:
        return len(self._known)

    def start_value(self, seat: int) -> float:
        return self._value_of_waiting(0, 0) if seat else max(self.move_values(0, 0).values())

    def move_values(self, mine: int, theirs: int) -> dict[int, float]:
        if (mine, theirs) not in self._known:
            values = {}
            for cell in range(CELLS):
                if is_free(mine | theirs, cell):
                    marks, score, over = take_turn(mine, theirs, cell)
                    values[cell] = float(score) if over else self._value_of_waiting(marks, theirs)
            self._known[mine, theirs] = values
        return self._known[mine, theirs]

    def _value_of_waiting(self, mine: int, theirs: int) -> float:
        value = 0.0
        for cell, chance in self.chances(theirs, mine).items():
            if chance:
                marks, score, over = take_turn(theirs, mine, cell)
                value += chance * (-score if over else max(self.move_values(mine, marks).values()))
        return value
