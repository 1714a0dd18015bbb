"""What is wrong with a program, in a form that a person or a model can act on."""

from collections.abc import Sequence
from typing import NamedTuple

from ipd_env._errors import InputError


class Problem(NamedTuple):
    """One fault in a program. Lines and columns count from 1."""

    line: int
    column: int
    message: str
    suggestion: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}. {self.suggestion}"


class StrategyError(InputError):
    """A program that can't be run. `problems` lists its faults in reading order."""

    def __init__(self, problems: Sequence[Problem], origin: str = "") -> None:
        super().__init__(problems, origin)
        self.problems = tuple(problems)
        self.origin = origin

    def __str__(self) -> str:
        first, *others = self.problems
        return (
            (f"{self.origin}, " if self.origin else "")
            + f"{first}"
            + (f" (+{len(others)} more)" if others else "")
        )
