"""The record of a match."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ipd_env._games.game import Ending
from ipd_env._match.decision import Decision
from ipd_env._match.setting import Matchup, Message
from ipd_env._match.view import SeatLog, View
from ipd_env._rules.rules import Rules
from ipd_env._support.random import seat_seed


def winner_of(outcome: int) -> int | None:
    """The winning seat, from seat 0's outcome of 1, 0 or -1."""
    return None if outcome == 0 else int(outcome < 0)


def outcome_of(winner: int | None) -> int:
    """Seat 0's outcome, from the winning seat."""
    return 0 if winner is None else 1 - 2 * winner


@dataclass(frozen=True)
class Round:
    """One round as it is played. Each pair is (seat 0, seat 1), and `index` counts from 0."""

    index: int
    actions: tuple[int, int]
    # What the policies returned, so a `Decision` where they gave one.
    intended: tuple[int, int]
    raw_scores: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Match:
    """A finished match. Each pair is (seat 0, seat 1), and scores are in the game's own units.

    Attributes:
        rules: The rules that it was played under.
        matchup: Who met, and what both knew beforehand.
        seed: The seed with which `play` plays it again.
        actions: Each round's moves, after any noise.
        intended: Each round's moves as they were chosen.
        raw_scores: The sums of the payoffs.
        scores: The final scores, after any tie penalty or reward twist.
        winner: The winning seat, or None for a draw.
        messages: The chat.
        decisions: Each move that was given as a `Decision`, by (round, seat). Rounds count from 0.
        ended_by: Why the match ended.
    """

    rules: Rules
    matchup: Matchup
    seed: int
    actions: list[tuple[int, int]]
    intended: list[tuple[int, int]]
    raw_scores: tuple[float, float]
    scores: tuple[float, float]
    winner: int | None
    messages: list[Message] = field(default_factory=list)
    # By (round, seat), for the moves that a policy gave as a `Decision`.
    decisions: dict[tuple[int, int], Decision] = field(default_factory=dict)
    ended_by: Ending = Ending.LENGTH

    @property
    def players(self) -> tuple[str, str]:
        """The players' names."""
        return self.matchup.players[0].name, self.matchup.players[1].name

    @property
    def rounds(self) -> int:
        """How many rounds were played."""
        return len(self.actions)

    @property
    def fallbacks(self) -> list[tuple[int, int]]:
        """The (round, seat) of each move that its player didn't choose."""
        return [place for place, decision in self.decisions.items() if decision.fallback]

    def views(self, seat: int) -> Iterator[View]:
        """What this seat saw when it chose each of its moves. Silent chat turns are not recorded."""
        log = SeatLog(self.matchup.setting(self.rules.public, seat), seat_seed(self.seed, seat))
        for round, (actions, intended) in enumerate(zip(self.actions, self.intended, strict=True)):
            while len(log.turns) < len(self.messages) and self.messages[len(log.turns)].round <= round:
                log.turns.append(self.messages[len(log.turns)])
            yield log.view()
            log.record(actions[seat], actions[1 - seat], intended[seat])

    def __repr__(self) -> str:
        return (
            f"Match(players={self.players}, rounds={self.rounds}, scores={self.scores}, winner={self.winner})"
        )
