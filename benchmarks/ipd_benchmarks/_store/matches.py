"""Matches in the store, to and from their columns in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.played import Details, Played
from ipd_benchmarks._records.records import Records

OUTCOME_COLUMNS = "rounds, raw_score_a, raw_score_b, score_a, score_b, outcome, moves, details"


def to_rows(
    records: Records, rows: NDArray[np.intp], moves: NDArray[np.uint8] | None
) -> Iterator[tuple[Any, ...]]:
    """`moves` holds these rows' packed rounds, end to end."""
    arms, players = list(records.catalog.arms), list(records.catalog.players)
    columns = (
        *(records.repetition, records.seed, records.rounds),
        *(*records.raw_scores, *records.scores, records.outcome),
    )
    numbers = zip(
        *(column[rows].tolist() for column in (records.arm, *records.player, *columns)), strict=True
    )
    ends = np.cumsum(records.rounds[rows]).tolist()
    for row, start, end, (arm, first, second, *rest) in zip(
        rows.tolist(), [0, *ends], ends, numbers, strict=False
    ):
        details = records.details.get(row)
        packed = None if moves is None else moves[start:end].tobytes()
        yield arms[arm], players[first], players[second], *rest, packed, details and details.to_json()


def fill_from(records: Records, rows: NDArray[Any], stored: Sequence[Sequence[Any]]) -> None:
    """Fill these rows from stored ones that end with `OUTCOME_COLUMNS`."""
    logged = np.array([values[-2] is not None for values in stored], np.bool_)
    for has_moves in np.unique(logged):
        positions = np.flatnonzero(logged == has_moves)
        rounds, *scores, outcome, moves, details = zip(
            *(stored[n][-8:] for n in positions.tolist()), strict=True
        )
        if min(rounds) < 1 or (has_moves and tuple(map(len, moves)) != rounds):
            raise ValueError("a match's moves don't fit its length")
        played = Played(
            np.array(rounds),
            np.array(scores[:2], np.float64),
            np.array(scores[2:], np.float64),
            np.array(outcome),
            np.frombuffer(b"".join(moves), np.uint8) if has_moves else None,
            {position: Details.from_json(text) for position, text in enumerate(details) if text},
        )
        records.fill(rows[positions], played)
