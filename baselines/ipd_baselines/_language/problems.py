"""What is wrong with a program, in a form that a person or a model can act on."""

from collections.abc import Sequence
from typing import NamedTuple

from ipd_env import InputError


class Problem(NamedTuple):
    """One fault in a program. Lines and columns count from 1."""

    line: int
    column: int
    message: str
    suggestion: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.message}. {self.suggestion}"


class StrategyError(InputError):
    """A faulty program. `problems` lists the faults in reading order; a file's `path` and `text` are kept."""

    def __init__(self, problems: Sequence[Problem], path: str = "", text: str = "") -> None:
        super().__init__(problems, path, text)
        self.problems = tuple(problems)
        self.path, self.text = path, text

    def __str__(self) -> str:
        first, *others = self.problems
        return (
            (f"{self.path}, " if self.path else "")
            + f"{first}"
            + (f" (+{len(others)} more)" if others else "")
        )
