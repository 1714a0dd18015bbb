"""What a run is asked to play."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, combinations_with_replacement
from typing import Any

from ipd_env import Identity, InputError, Matchup, Policy, Rules
from ipd_env.support import checked_count

MAX_MATCHES = 50_000_000
ONLY_ARM = "main"


@dataclass(frozen=True, eq=False)
class Arm:
    """One condition of a run: its rules, its players by name, and labels for its rows in tables.

    Seeds don't depend on the arm, so the same names and repetition meet the same luck in every arm.
    `aliases` has the name that a player goes by in play, if that is not its name in the run.
    """

    name: str
    rules: Rules
    players: Mapping[str, Policy]
    labels: Mapping[str, Any] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Fixture:
    """Repeated matches of two of an arm's players. A match is known by arm, seating and repetition.

    Seats alternate with the repetition, unless `fixed_seats` keeps the order of `pair`. A `matchup`, in
    the order of `pair`, gives the players what they know beforehand: teams, aliases, notices.

    The two names decide the matches' seeds and who starts in seat 0, unless `luck` stands in for them.
    Fixtures with equal `luck` get the same seeds, and seat their pairs in the same order.
    """

    arm: Arm
    pair: tuple[str, str]
    repetitions: range
    fixed_seats: bool = False
    matchup: Matchup | None = None
    luck: tuple[str | int, ...] = ()

    @property
    def policies(self) -> list[Policy]:
        """The two policies, in the order of `pair`."""
        return [self.arm.players[name] for name in self.pair]

    def seated(self, swapped: bool) -> tuple[tuple[str, str], Matchup]:
        """The names in seat order, and their matchup."""
        first, second = self.pair
        alias = self.arm.aliases.get
        known = self.matchup or Matchup((Identity(alias(first, first)), Identity(alias(second, second))))
        if not swapped:
            return self.pair, known
        return (second, first), Matchup(known.players[::-1], known.league_round, known.notices)


def round_robin(arm: Arm, repetitions: int, self_play: bool = False) -> list[Fixture]:
    """A fixture for each pair of the arm's players, and with `self_play` for each against itself."""
    repetitions = checked_count("repetitions", repetitions, MAX_MATCHES)
    if len(arm.players) < (1 if self_play else 2):
        raise InputError("a tournament needs two players or more, or one and self-play")
    warn_of_one_seating(arm.rules, repetitions)
    pairs = (combinations_with_replacement if self_play else combinations)(arm.players, 2)
    check_size(len(arm.players) * (len(arm.players) + (1 if self_play else -1)) // 2 * repetitions)
    return [Fixture(arm, (first, second), range(repetitions)) for first, second in pairs]


def warn_of_one_seating(rules: Rules, repetitions: int) -> None:
    if repetitions == 1 and rules.table and not rules.table.symmetric:
        message = "this game's seats differ, and one repetition seats each pair only one way round: play 2"
        warnings.warn(message, stacklevel=2)


def check_size(matches: int) -> None:
    """Raise `InputError` if a run could not hold this many matches. Call it before building a design."""
    if matches > MAX_MATCHES:
        raise InputError(f"that is {matches:,} matches, and a run can hold {MAX_MATCHES:,}")
