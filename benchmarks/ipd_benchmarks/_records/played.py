"""What an engine gives back: finished matches, as columns."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.moves import Codes, pack_moves
from ipd_env import Decision, Ending, Identity, IpdError, Match, Matchup, Message, Notice, Rules
from ipd_env.hosting import outcome_of

# Columns hold an ending as its place in this list.
ENDINGS = tuple(Ending)
LENGTH, RESULT, FORFEIT = map(ENDINGS.index, (Ending.LENGTH, Ending.RESULT, Ending.FORFEIT))


@dataclass(frozen=True)
class Details:
    """What only some matches have."""

    matchup: Matchup
    messages: list[Message] = field(default_factory=list)
    decisions: dict[tuple[int, int], Decision] = field(default_factory=dict)

    def to_json(self) -> str:
        decisions = [
            {"round": round, "seat": seat, "action": int(decision), **vars(decision)}
            for (round, seat), decision in self.decisions.items()
        ]
        messages = [asdict(message) for message in self.messages]
        return json.dumps({**asdict(self.matchup), "messages": messages, "decisions": decisions})

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        first, second = (Identity(**player) for player in data["players"])
        notices = tuple(Notice(**notice) for notice in data["notices"])
        return cls(
            Matchup((first, second), data["league_round"], notices),
            [Message(**message) for message in data["messages"]],
            {
                place: Decision(**item)
                for item in data["decisions"]
                for place in [(item.pop("round"), item.pop("seat"))]
            },
        )


@dataclass
class Played:
    """Arrays are [match] or [seat, match]. `outcome` is seat 0's: 1, 0 or -1."""

    rounds: NDArray[Any]
    raw_scores: NDArray[np.float64]
    scores: NDArray[np.float64]
    outcome: NDArray[Any]
    # Every match's packed rounds, end to end.
    moves: Codes | None
    details: dict[int, Details] = field(default_factory=dict)
    # What stopped the engine after these matches, if it didn't play all that it was given.
    error: IpdError | None = None
    ended_by: NDArray[Any] | int = LENGTH

    @classmethod
    def from_totals(
        cls,
        rules: Rules,
        rounds: NDArray[Any],
        ticks: NDArray[Any],
        moves: Codes,
        ended_by: NDArray[Any] | int = LENGTH,
    ) -> Self:
        scoring = rules.scoring
        final = scoring.points(scoring.settle(ticks, ticks[::-1]))
        return cls(
            rounds,
            scoring.points(ticks),
            final,
            scoring.outcome(ticks[0], ticks[1]),
            moves,
            ended_by=ended_by,
        )

    @classmethod
    def from_matches(cls, matches: Sequence[Match]) -> Self:
        moves = [
            pack_moves(np.array(match.actions).T, np.array(match.intended).T, match.rules)
            for match in matches
        ]
        return cls(
            np.array([match.rounds for match in matches], np.int64),
            np.array([match.raw_scores for match in matches]).reshape(-1, 2).T,
            np.array([match.scores for match in matches]).reshape(-1, 2).T,
            np.array([outcome_of(match.winner) for match in matches]),
            np.concatenate([np.empty(0, np.uint8), *moves]),
            {
                row: Details(match.matchup, match.messages, match.decisions)
                for row, match in enumerate(matches)
                if match.messages or match.decisions
            },
            ended_by=np.array([ENDINGS.index(match.ended_by) for match in matches], np.int8),
        )
