"""Matches in the store, to and from their columns in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.moves import Codes
from ipd_benchmarks._records.played import ENDINGS, Details, Played
from ipd_benchmarks._records.records import Records

OUTCOME_COLUMNS = "rounds, raw_score_a, raw_score_b, score_a, score_b, outcome, moves, details, ended_by"


def to_rows(records: Records, rows: NDArray[np.intp], moves: Codes | None) -> Iterator[tuple[Any, ...]]:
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
    moves = None if moves is None else moves.astype(moves.dtype.newbyteorder("<"), copy=False)
    endings = np.array([ending.value for ending in ENDINGS], object)[records.ended_by[rows]]
    for row, start, end, ending, (arm, first, second, *rest) in zip(
        rows.tolist(), [0, *ends], ends, endings, numbers, strict=False
    ):
        details = records.details.get(row)
        packed = None if moves is None else moves[start:end].tobytes()
        yield arms[arm], players[first], players[second], *rest, packed, details and details.to_json(), ending


def fill_from(records: Records, rows: NDArray[Any], stored: Sequence[Sequence[Any]]) -> None:
    """Fill these rows from stored ones that end with `OUTCOME_COLUMNS`."""
    widths = np.array([_width(values[-3], values[-9]) for values in stored], np.int8)
    for width in np.unique(widths).tolist():
        positions = np.flatnonzero(widths == width)
        rounds, *scores, outcome, moves, details, endings = zip(
            *(stored[n][-9:] for n in positions.tolist()), strict=True
        )
        played = Played(
            np.array(rounds),
            np.array(scores[:2], np.float64),
            np.array(scores[2:], np.float64),
            np.array(outcome),
            np.frombuffer(b"".join(moves), f"<u{width}") if width else None,
            {position: Details.from_json(text) for position, text in enumerate(details) if text},
            ended_by=np.array([ENDINGS.index(ending) for ending in endings]),
        )
        records.fill(rows[positions], played)


def _width(moves: bytes | None, rounds: int) -> int:
    """The bytes that a round takes, or 0 if the moves were not kept."""
    if rounds < 1 or (moves is not None and len(moves) not in (rounds, 2 * rounds, 4 * rounds)):
        raise ValueError("a match's moves don't fit its length")
    return 0 if moves is None else len(moves) // rounds
