"""Running a machine for many matches at once. A mask says which rows reach each statement."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._language.machine import Machine
from ipd_baselines._language.operators import OPERATORS
from ipd_baselines._language.tree import (
    INTENDED_MOVE,
    OPPONENT_MOVE,
    OWN_MOVE,
    Apply,
    Assign,
    Block,
    Constant,
    Expression,
    If,
)
from ipd_env import DEFECT, BatchView
from ipd_env.authoring import uniform

Mask: TypeAlias = NDArray[np.bool_]


class ArrayActor:
    def __init__(self, machine: Machine, size: int) -> None:
        self._machine = machine
        self._stored = {
            name: np.full(size, value, machine.dtypes.get(name)) for name, value in machine.initial.items()
        }

    def act(self, views: BatchView) -> NDArray[np.int8]:
        machine, is_new = self._machine, views.round == 0
        registers = {name: stored[views.rows] for name, stored in self._stored.items()}
        if is_new.any():
            registers = {
                name: np.where(is_new, machine.initial[name], old) for name, old in registers.items()
            }
        registers[OWN_MOVE.name] = views.my_last == DEFECT
        registers[OPPONENT_MOVE.name] = views.opponent_last == DEFECT
        registers[INTENDED_MOVE.name] = views.my_last_intended == DEFECT
        turn = _Turn(registers, uniform(views.seed, views.round) if machine.is_random else None, len(views))
        with np.errstate(all="ignore"):
            turn.run(machine.track, ~is_new)
            turn.run(machine.decide, np.ones(len(views), bool))
        for name, stored in self._stored.items():
            stored[views.rows] = registers[name]
        return turn.defects.astype(np.int8)


class _Turn:
    """One round's evaluation for some rows."""

    def __init__(self, registers: dict[str, Any], draws: Any, size: int) -> None:
        self.registers = registers
        self.defects = np.zeros(size, bool)
        self._draws, self._low, self._high = draws, np.zeros(()), np.ones(())

    def run(self, block: Block, rows: Mask) -> Mask:
        """Returns the rows that have made no move."""
        for statement in block:
            if not rows.any():
                break
            if isinstance(statement, If):
                rows = self._branch(statement, rows)
            elif isinstance(statement, Assign):
                value = self._value(statement.value, rows)
                self.registers[statement.name] = np.where(rows, value, self.registers[statement.name])
            else:
                self.defects |= rows & self._value(statement.move, rows)
                rows = np.zeros_like(rows)
        return rows

    def _branch(self, statement: If, rows: Mask) -> Mask:
        undecided = np.zeros_like(rows)
        for condition, body in statement.branches:
            taken = rows & self._value(condition, rows)
            undecided |= self.run(body, taken)
            rows = rows & ~taken
        return undecided | self.run(statement.otherwise, rows)

    def _value(self, expression: Expression, rows: Mask) -> Any:
        if isinstance(expression, Constant):
            return expression.value
        if not isinstance(expression, Apply):
            return self.registers[expression.name]
        operator, operands = expression
        first = self._value(operands[0], rows)
        if operator == "and":
            return first & self._value(operands[1], rows & first)
        if operator == "or":
            return first | self._value(operands[1], rows & np.logical_not(first))
        if operator == "random":
            return self._split(first, rows)
        return OPERATORS[operator].array(first, *(self._value(operand, rows) for operand in operands[1:]))

    def _split(self, probability: Any, rows: Mask) -> Any:
        """The array form of the scalar machine's split."""
        cut = np.minimum(self._low + probability * (self._high - self._low), self._high)
        cut = np.where(probability >= 1.0, self._high, np.where(probability > 0.0, cut, self._low))
        below = self._draws < cut
        self._high = np.where(rows & below, cut, self._high)
        self._low = np.where(rows & ~below, cut, self._low)
        return below
