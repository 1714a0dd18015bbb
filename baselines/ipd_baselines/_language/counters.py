"""Finding counters whose large values all behave alike, so that a machine that counts can still be finite."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ipd_baselines._language.machine import Machine
from ipd_baselines._language.operators import COMPARISONS
from ipd_baselines._language.tree import (
    Apply,
    Assign,
    Constant,
    Expression,
    Statement,
    expressions,
    statements,
)

_LARGEST = 2**20  # far below where floats stop counting exactly
_SATURATING = (*COMPARISONS, "min")


class Counter(NamedTuple):
    """From `ceiling` up, only a whole value's remainder by `period` can affect play."""

    ceiling: int
    period: int

    def reduce(self, value: float) -> float:
        if self.ceiling < value < _LARGEST and value.is_integer():
            return self.ceiling + (value - self.ceiling) % self.period
        return value


def find_counters(machine: Machine) -> dict[str, Counter]:
    """The numbers that are only added to, compared with or capped by a constant, or used with `%`."""
    counters = {name: Counter(0, 1) for name, value in machine.initial.items() if isinstance(value, float)}
    for statement in statements(machine.decide + machine.track):
        if _counts_up(statement):
            continue
        for name, reader in (read for expression in expressions(statement) for read in _reads(expression)):
            if name in counters:
                if widened := _allow_for(counters[name], reader):
                    counters[name] = widened
                else:
                    del counters[name]
    return counters


def _counts_up(statement: Statement) -> bool:
    match statement:
        case Assign(name, Apply("+", (read, Constant(step)))) if not isinstance(read, Apply | Constant):
            return read.name == name and _is_small_whole(step)
    return False


def _reads(expression: Expression, reader: Apply | None = None) -> Iterator[tuple[str, Apply | None]]:
    if isinstance(expression, Apply):
        for operand in expression.operands:
            yield from _reads(operand, expression)
    elif not isinstance(expression, Constant):
        yield expression.name, reader


def _allow_for(counter: Counter, reader: Apply | None) -> Counter | None:
    match reader:
        case Apply("%", (_, Constant(divisor))) if divisor and _is_small_whole(divisor):
            return counter._replace(period=math.lcm(counter.period, int(divisor)))
        case Apply(operator, (_, Constant(bound))) if operator in _SATURATING and abs(bound) < _LARGEST:
            return _raised(counter, bound, settled_at_bound=operator in (">=", "<", "min"))
        case Apply(operator, (Constant(bound), _)) if operator in _SATURATING and abs(bound) < _LARGEST:
            return _raised(counter, bound, settled_at_bound=operator in ("<=", ">", "min"))
    return None


def _raised(counter: Counter, bound: float, *, settled_at_bound: bool) -> Counter:
    """`x >= 2` never changes once x is 2, and `x > 2` once it is 3."""
    ceiling = math.ceil(bound) if settled_at_bound else math.floor(bound) + 1
    return counter._replace(ceiling=max(counter.ceiling, ceiling))


def _is_small_whole(value: float) -> bool:
    return 0 <= value < _LARGEST and value.is_integer()
