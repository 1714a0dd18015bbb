"""Fixtures laid out as rows of records, each with its seating and seed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.played import Details
from ipd_benchmarks._records.records import Catalog, Records
from ipd_benchmarks._runs.fixtures import Arm, Fixture, check_size
from ipd_env import Matchup, Policy
from ipd_env.authoring import derive, named_key


@dataclass
class Seating:
    """The matches of a fixture in which the same player has seat 0."""

    arm: Arm
    names: tuple[str, str]
    matchup: Matchup
    rows: NDArray[np.int32]

    @property
    def policies(self) -> tuple[Policy, Policy]:
        return self.arm.players[self.names[0]], self.arm.players[self.names[1]]


def schedule(fixtures: Sequence[Fixture], seed: int, catalog: Catalog) -> tuple[Records, list[Seating]]:
    size = sum(len(fixture.repetitions) for fixture in fixtures)
    check_size(size)
    records, seatings, start = Records.unplayed(catalog, size), [], 0
    for fixture in fixtures:
        span = fixture.repetitions
        repetitions, block = np.arange(span.start, span.stop, span.step), slice(start, start + len(span))
        # Only the names and the repetition decide the luck, so a new entrant changes no other match.
        key = named_key(seed, *(fixture.luck or sorted(fixture.pair)))
        records.arm[block], records.repetition[block] = catalog.arms[fixture.arm.name], repetitions
        records.seed[block] = derive(key, repetitions) >> 11  # 53 bits survive JSON readers
        for swapped, positions in _seat_orders(fixture, key, repetitions):
            names, matchup = fixture.seated(swapped)
            rows = (positions + start).astype(np.int32)
            for seat, name in enumerate(names):
                records.player[seat][rows] = catalog.players[name]
            if fixture.matchup:
                records.details.update(dict.fromkeys(rows.tolist(), Details(matchup)))
            seatings.append(Seating(fixture.arm, names, matchup, rows))
        start = block.stop
    return records, seatings


def _seat_orders(
    fixture: Fixture, key: int, repetitions: NDArray[np.int_]
) -> Iterator[tuple[bool, NDArray[np.intp]]]:
    first, second = fixture.pair
    if fixture.fixed_seats or first == second:
        yield False, np.arange(len(repetitions))
        return
    # The key picks who starts, so that odd counts of repetitions favour no one by name or by order of entry.
    is_reversed = first > second and not fixture.luck
    swaps = (repetitions + (key & 1) + is_reversed) & 1
    for swapped in (False, True):
        yield swapped, np.flatnonzero(swaps == swapped)
