"""What a part of a suite is."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ipd_benchmarks._suites.briefing import Labels
from ipd_benchmarks._suites.draws import Draws
from ipd_benchmarks._suites.opponents import Opponent


class Proposal(NamedTuple):
    """A problem that the suite may still turn down. `labels` is None if the game's own names serve."""

    game: str
    options: dict[str, Any]
    seat: int
    weights: tuple[tuple[Opponent, int], ...]
    labels: Labels | None = None


class Part(NamedTuple):
    title: str
    propose: Callable[[Draws], Proposal]
    # Of the tested player, in one match.
    most_moves: int
