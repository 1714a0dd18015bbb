"""All the matches of a run, as columns: millions of them fit in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.moves import Codes
from ipd_benchmarks._records.played import Details, Played

_NO_MOVES = -1
_COLUMNS = (
    "arm",
    "player",
    "repetition",
    "seed",
    "rounds",
    "raw_scores",
    "scores",
    "outcome",
    "ended_by",
    "_start",
)


class _MoveLog:
    """Packed rounds, end to end, joined only when they are read."""

    def __init__(self) -> None:
        self._parts: list[Codes] = [np.empty(0, np.uint8)]
        self._length = 0

    def add(self, moves: Codes) -> int:
        self._parts.append(moves)
        self._length += len(moves)
        return self._length - len(moves)

    def joined(self) -> Codes:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]


@dataclass
class Catalog:
    """What a run's records share: names by number, and the move log."""

    arms: dict[str, int] = field(default_factory=dict)
    players: dict[str, int] = field(default_factory=dict)
    moves: _MoveLog = field(default_factory=_MoveLog)

    def enter(self, arm: str, players: Mapping[str, Any] | Sequence[str]) -> None:
        self.arms.setdefault(arm, len(self.arms))
        for player in players:
            self.players.setdefault(player, len(self.players))


@dataclass
class Records:
    """Arrays are [match] or [seat, match]. A match with no rounds has not been played."""

    catalog: Catalog
    arm: NDArray[np.int16]
    player: NDArray[np.int16]
    repetition: NDArray[np.int32]
    seed: NDArray[np.int64]
    rounds: NDArray[np.int32]
    raw_scores: NDArray[np.float64]
    scores: NDArray[np.float64]
    outcome: NDArray[np.int8]
    ended_by: NDArray[np.int8]
    _start: NDArray[np.int64]
    details: dict[int, Details]

    @classmethod
    def unplayed(cls, catalog: Catalog, size: int) -> Self:
        arm, player = np.zeros(size, np.int16), np.zeros((2, size), np.int16)
        repetition, seed, rounds = (
            np.zeros(size, np.int32),
            np.zeros(size, np.int64),
            np.zeros(size, np.int32),
        )
        raw_scores, scores, outcome = np.zeros((2, size)), np.zeros((2, size)), np.zeros(size, np.int8)
        ended_by, start = np.zeros(size, np.int8), np.full(size, _NO_MOVES)
        return cls(
            catalog, arm, player, repetition, seed, rounds, raw_scores, scores, outcome, ended_by, start, {}
        )

    @classmethod
    def joined(cls, catalog: Catalog, parts: Sequence[Self]) -> Self:
        if len(parts) < 2:
            return parts[0] if parts else cls.unplayed(catalog, 0)
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in _COLUMNS
        }
        offsets = np.cumsum([0, *map(len, parts)]).tolist()
        details = {
            offsets[n] + row: item for n, part in enumerate(parts) for row, item in part.details.items()
        }
        return cls(catalog, **columns, details=details)

    def __len__(self) -> int:
        return len(self.rounds)

    def fill(self, rows: NDArray[np.intp], played: Played) -> None:
        self.rounds[rows], self.outcome[rows] = played.rounds, played.outcome
        self.ended_by[rows] = played.ended_by
        for seat in (0, 1):
            self.raw_scores[seat][rows], self.scores[seat][rows] = (
                played.raw_scores[seat],
                played.scores[seat],
            )
        if played.moves is not None:
            self._start[rows] = (
                self.catalog.moves.add(played.moves) + np.cumsum(played.rounds) - played.rounds
            )
        self.details.update({int(rows[position]): item for position, item in played.details.items()})

    def take(self, rows: NDArray[np.intp]) -> Self:
        columns: dict[str, Any] = {name: getattr(self, name).take(rows, axis=-1) for name in _COLUMNS}
        kept = np.flatnonzero(np.isin(rows, list(self.details)))
        return replace(self, **columns, details={int(new): self.details[rows[new]] for new in kept})

    def finished(self) -> Self:
        return self if self.rounds.all() else self.take(np.flatnonzero(self.rounds))

    @property
    def has_moves(self) -> NDArray[np.bool_]:
        return np.asarray(self._start != _NO_MOVES)

    def moves(self, rows: NDArray[np.intp]) -> Codes:
        """The packed rounds of these matches, which must have them, end to end."""
        rounds = self.rounds[rows].astype(np.int64)
        shifts = self._start[rows] - (np.cumsum(rounds) - rounds)
        return np.asarray(self.catalog.moves.joined()[np.repeat(shifts, rounds) + np.arange(rounds.sum())])
