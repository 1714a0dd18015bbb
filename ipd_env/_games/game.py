"""What the rest of the package needs to know about a game."""

from dataclasses import dataclass
from typing import TypeAlias

Matrix: TypeAlias = tuple[tuple[float, ...], ...]

COMMON_OPTIONS = frozenset({"chat_turns", "chat_every_round", "objective"})
REPEATED_OPTIONS = COMMON_OPTIONS | {"preset", "rounds", "stop_probability", "hide_horizon", "memory"}


@dataclass(frozen=True)
class Game:
    name: str
    version: int
    title: str
    actions: tuple[str, ...]
    symbols: str
    options: frozenset[str]
    # payoffs[own][other] for one round; None for a board game, which pays only at its end.
    payoffs: Matrix | None

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"
