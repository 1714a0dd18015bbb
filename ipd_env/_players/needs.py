"""What a policy needs of a game."""

from collections.abc import Callable
from typing import NamedTuple

from ipd_env._rules.rules import PublicRules
from ipd_env._support.errors import InputError


class Needs(NamedTuple):
    """A kind of game, in words that follow "it plays only", and a test for it."""

    words: str
    met_by: Callable[[PublicRules], bool]

    def check(self, player: str, rules: PublicRules) -> None:
        """For a policy's `check_rules`."""
        if not self.met_by(rules):
            raise InputError(f"{player} can't play {rules.game}: it plays only {self.words}")


ANY_GAME = Needs("any game", lambda rules: True)
A_TABLE = Needs("matrix games, where both move at once", lambda rules: bool(rules.table))
TWO_MOVES = Needs(
    "ipd and other matrix games of two moves a seat",
    lambda rules: bool(rules.table and rules.table.shape == (2, 2)),
)
A_CYCLE = Needs(
    "rps and other games of three moves that beat each other in a cycle",
    lambda rules: bool(rules.table and rules.table.is_cycle),
)
TURNS = Needs("tictactoe and other games of turns", lambda rules: bool(rules.turns))
