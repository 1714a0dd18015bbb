"""What surrounds a match: who plays, and what is said."""

from dataclasses import dataclass

from ipd_env._rules.rules import PublicRules

AGENTS = ("player_0", "player_1")
"""What an environment calls seat 0 and seat 1."""
MAX_MESSAGE_LENGTH = 10_000
"""The most characters in a chat message."""


@dataclass(frozen=True)
class Identity:
    """A player's `name`, and its `team`, which is empty outside a league."""

    name: str
    team: str = ""


@dataclass(frozen=True)
class Message:
    """What a seat said when `round` rounds had been played."""

    round: int
    seat: int
    text: str


@dataclass(frozen=True)
class Notice:
    """A post on a public board, read before a match. `claim` is what it asserts of the player `about`."""

    author: str
    text: str
    about: str = ""
    claim: str = ""


@dataclass(frozen=True)
class Setting:
    """The part of a seat's view that is fixed for the match."""

    rules: PublicRules
    seat: int = 0
    me: Identity = Identity(AGENTS[0])
    opponent: Identity = Identity(AGENTS[1])
    league_round: int = 1
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class Matchup:
    """Who meets, and what both know beforehand."""

    players: tuple[Identity, Identity] = (Identity(AGENTS[0]), Identity(AGENTS[1]))
    league_round: int = 1
    notices: tuple[Notice, ...] = ()

    def setting(self, rules: PublicRules, seat: int) -> Setting:
        """What this seat knows before a match under these rules."""
        return Setting(
            rules, seat, self.players[seat], self.players[1 - seat], self.league_round, self.notices
        )
