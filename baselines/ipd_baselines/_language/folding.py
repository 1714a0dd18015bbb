"""Working out in advance whatever the constants and the match's facts decide."""

from collections.abc import Mapping
from typing import Any

from ipd_baselines._language.operators import OPERATORS
from ipd_baselines._language.tree import Apply, Assign, Block, Constant, Expression, Fact, If, Play, Statement


def fold(expression: Expression, facts: Mapping[str, Any]) -> Expression:
    if isinstance(expression, Fact) and expression.name in facts:
        return Constant(facts[expression.name])
    if not isinstance(expression, Apply):
        return expression
    operator = expression.operator
    operands = tuple(fold(operand, facts) for operand in expression.operands)
    first = operands[0]
    if isinstance(first, Constant):
        if operator in ("and", "or"):
            return operands[1] if first.value == (operator == "and") else first
        if operator == "choose":
            return operands[1] if first.value else operands[2]
    values = [operand.value for operand in operands if isinstance(operand, Constant)]
    if operator in OPERATORS and len(values) == len(operands):
        return Constant(OPERATORS[operator].scalar(*values))
    return Apply(operator, operands)


def fold_block(block: Block, facts: Mapping[str, Any]) -> Block:
    folded: list[Statement] = []
    for statement in block:
        if isinstance(statement, If):
            folded += _fold_conditional(statement, facts)
        elif isinstance(statement, Assign):
            folded.append(Assign(statement.name, fold(statement.value, facts)))
        else:
            folded.append(Play(fold(statement.move, facts)))
        if folded and isinstance(folded[-1], Play):
            break
    return tuple(folded)


def _fold_conditional(statement: If, facts: Mapping[str, Any]) -> Block:
    branches, otherwise = [], statement.otherwise
    for condition, body in statement.branches:
        condition = fold(condition, facts)
        if not isinstance(condition, Constant):
            branches.append((condition, fold_block(body, facts)))
        elif condition.value:
            otherwise = body
            break
    otherwise = fold_block(otherwise, facts)
    return (If(tuple(branches), otherwise),) if branches else otherwise
