"""Whom a learner meets in each episode, and from which seat."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from ipd_env import Identity, InputError, Matchup, PolicyError, Rules
from ipd_env.authoring import Players, ScalarOrArray, derive, uniform
from ipd_env.hosting import check_rules
from ipd_env.support import brief

Seat: TypeAlias = Literal[0, 1, "random"]
"""The learner's seat: 0, 1, or "random" to draw one for each episode."""

SELF = "self"
"""The opponent that stands for self-play, in which the learner has both seats."""
# A stream of the episode's key that the game itself doesn't use.
_LINEUP_STREAM = 16
_LEARNER = Identity("learner")


def is_self_play(opponent: Players) -> bool:
    return isinstance(opponent, str) and opponent == SELF


class Lineup:
    """Whom a learner meets: opponents by name, and the seat or seats that the learner takes.

    A pairing is an opponent and the learner's seat. Each is as likely as any other.
    """

    def __init__(self, rules: Rules, policies: Mapping[str, Any], seat: Seat) -> None:
        if seat not in (0, 1, "random"):
            raise InputError(f"seat must be 0, 1 or 'random', not {brief(seat)}")
        if not policies:
            raise InputError("there must be at least one opponent")
        for policy in policies.values():
            check_rules(policy, rules.public)
        self.policies = policies
        self.seats = (0, 1) if seat == "random" else (int(seat),)
        self.pairings = [(name, seat) for name in self.policies for seat in self.seats]

    def draw(self, episode_key: ScalarOrArray) -> ScalarOrArray:
        """The pairing's index, for one episode or for an array of them."""
        return np.intp(uniform(derive(episode_key, _LINEUP_STREAM), 0) * len(self.pairings))


def matchup(opponent: str, learner_seat: int) -> Matchup:
    return Matchup((Identity(opponent), _LEARNER) if learner_seat else (_LEARNER, Identity(opponent)))


def early_forfeit(opponent: str, round: int, has_passed: bool) -> PolicyError:
    fault = "passed" if has_passed else "made an illegal move"
    return PolicyError(
        f"{opponent} {fault} in round {round + 1}, which ends the game before the learner can move"
    )
