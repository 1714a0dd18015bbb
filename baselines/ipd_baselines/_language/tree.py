"""A checked program.

Numbers are floats, so that one match and an array of them round alike.
A move is a truth value: true defects.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

Kind: TypeAlias = Literal["number", "condition", "move", "text"]


class Constant(NamedTuple):
    value: Any


class Fact(NamedTuple):
    """A value that is fixed for the match, and becomes a constant once the setting is known."""

    name: str


class Variable(NamedTuple):
    name: str


class Tracker(NamedTuple):
    """A variable that the language keeps: `update` runs after every round."""

    name: str
    initial: Any
    update: "Block"
    dtype: Any = None  # of its array, where `initial` doesn't tell


class Apply(NamedTuple):
    operator: str
    operands: "tuple[Expression, ...]"


class Play(NamedTuple):
    move: "Expression"


class Assign(NamedTuple):
    name: str
    value: "Expression"


class If(NamedTuple):
    branches: "tuple[tuple[Expression, Block], ...]"
    otherwise: "Block"


Expression: TypeAlias = Constant | Fact | Variable | Tracker | Apply
Statement: TypeAlias = Play | Assign | If
Block: TypeAlias = tuple[Statement, ...]

# The round just played, as a tracker's update sees it. No program can spell these names.
OWN_MOVE, OPPONENT_MOVE, INTENDED_MOVE = Variable("<own>"), Variable("<opponent>"), Variable("<intended>")


class Program(NamedTuple):
    parameters: dict[str, Any]
    variables: dict[str, Any]  # with their first values
    body: Block
    facts: tuple[str, ...]


def apply(operator: str, *operands: Expression | float) -> Apply:
    return Apply(operator, tuple(each if isinstance(each, tuple) else Constant(each) for each in operands))


def statements(block: Block) -> Iterator[Statement]:
    """Every statement, at any depth."""
    for statement in block:
        yield statement
        if isinstance(statement, If):
            for _, body in statement.branches:
                yield from statements(body)
            yield from statements(statement.otherwise)


def expressions(statement: Statement) -> tuple[Expression, ...]:
    """The statement's own expressions, without those of the statements inside it."""
    if isinstance(statement, If):
        return tuple(condition for condition, _ in statement.branches)
    return (statement.move if isinstance(statement, Play) else statement.value,)


def parts(expression: Expression) -> Iterator[Expression]:
    yield expression
    if isinstance(expression, Apply):
        for operand in expression.operands:
            yield from parts(operand)


def all_parts(block: Block) -> Iterator[Expression]:
    for statement in statements(block):
        for expression in expressions(statement):
            yield from parts(expression)


def trackers(block: Block) -> list[Tracker]:
    return list({part.name: part for part in all_parts(block) if isinstance(part, Tracker)}.values())


def updates(kept: list[Tracker]) -> Block:
    return tuple(statement for tracker in kept for statement in tracker.update)
