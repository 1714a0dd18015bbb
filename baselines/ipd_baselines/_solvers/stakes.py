"""A matrix game as the solvers see it, from one seat.

The settlement and the winner depend on the two totals only through their difference: own total minus the
opponent's. This gap is counted in steps, the largest unit of which each round's change is a whole number.
Tables hold a row of gaps from -width to width, and a gap past either end reads that end.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipd_env import PublicRules, Rules, View

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]

# Far past the end of any table, so a longer step may be cut to this.
LONGEST_STEP = 2**40


class Stakes:
    """What each pair of moves pays this seat, and how far it moves the gap."""

    def __init__(self, rules: Rules | PublicRules, seat: int) -> None:
        assert rules.table
        self.scoring = scoring = rules.scoring
        mine, theirs = (np.array(scoring.gains[each], object) for each in (seat, 1 - seat))
        changes = mine - theirs.T
        self._ticks_per_step = math.gcd(*changes.flat)
        # [own executed move, opponent's executed move]
        self.exact_steps: NDArray[Any] = changes // (self._ticks_per_step or 1)
        self.steps: Ints = self.exact_steps.clip(-LONGEST_STEP, LONGEST_STEP).astype(np.intp)
        # The most that one round can move the gap.
        self.reach = int(np.abs(self.steps).max())
        self.rewards: Floats = scoring.sign * np.array(rules.table.payoffs_of(seat), np.float64)
        # [intended move, executed move]
        self.execution: Floats = np.array(rules.noise_model.chances(seat), np.float64)
        self.opponent_execution: Floats = np.array(rules.noise_model.chances(1 - seat), np.float64)
        # Each intended move's total reward over the opponent's moves, which breaks ties.
        self.blind_scores: Floats = (self.execution @ self.rewards).sum(axis=1)

    @property
    def twist_steps(self) -> int:
        """The widest gap that the twist turns into a draw or a win."""
        return self.in_steps(self.scoring.twist)

    @property
    def twist_turns_games(self) -> bool:
        """Whether being further behind can ever give a better result."""
        return 0 < self._ticks_per_step < self.scoring.twist

    @property
    def is_balanced(self) -> bool:
        """Whether even odds give the same chance of each step against every move, as in rock-paper-scissors.

        They are then optimal for both seats in every state.
        """
        lines = np.sort(self.exact_steps, axis=1), np.sort(self.exact_steps.T, axis=1)
        stay_even = (np.ptp(each.sum(axis=0)) < 1e-15 for each in (self.execution, self.opponent_execution))
        return bool(np.ptp(self.steps) and all((each == each[0]).all() for each in lines) and all(stay_even))

    def step_chances(self) -> tuple[list[int], Floats]:
        """The steps that a round can make, in order, and [own intended move, opponent's, step] chances."""
        steps = sorted(set(self.exact_steps.flat))
        executed = (self.exact_steps[..., None] == np.array(steps, object)).astype(np.float64)
        against = np.einsum("jo,moc->mjc", self.opponent_execution, executed)
        return steps, np.einsum("im,mjc->ijc", self.execution, against)

    def in_steps(self, ticks: int) -> int:
        return ticks // self._ticks_per_step if self._ticks_per_step else 0

    def steps_for(self, points: float) -> int | None:
        """A gap in the game's units as steps, or None if it isn't a whole number of them."""
        step = self.scoring.points(self._ticks_per_step)
        steps = round(points / step) if step and math.isfinite(points) else 0
        return steps if math.isclose(steps * step, points) else None

    def gap_of(self, view: View) -> int:
        own, other = view.ticks
        return self.in_steps(own - other)

    def outcomes(self, gaps: Ints) -> Floats:
        """1, 0 or -1 for a match that ends at each gap."""
        ticks = self._ticks(gaps)
        return np.asarray(self.scoring.outcome(ticks, ticks * 0), np.float64)

    def settlements(self, gaps: Ints) -> Floats:
        """What the settlement adds at each gap, signed so that more is better."""
        ticks = self._ticks(gaps)
        return np.asarray(self.scoring.closing_reward("score", ticks, ticks * 0), np.float64)

    def _ticks(self, gaps: Ints) -> Any:
        return gaps.astype(self.scoring.dtype) * self._ticks_per_step


def gaps_within(width: int) -> Ints:
    return np.arange(-width, width + 1)


def width_of(table: NDArray[Any]) -> int:
    return int(table.shape[-1]) // 2


def at_gaps(table: NDArray[Any], gaps: Ints) -> NDArray[Any]:
    return table.take(gaps + width_of(table), axis=-1, mode="clip")


def column_of(table: NDArray[Any], gap: int) -> int:
    width: int = table.shape[-1] // 2
    if -width <= gap <= width:
        return width + gap
    return 0 if gap < 0 else 2 * width


def rounds_that_matter(stop_probability: float) -> int:
    """A length that an uncapped match outlasts with a chance below 2**-54, which floats can't show."""
    if stop_probability == 1:
        return 1
    return math.ceil(-54 * math.log(2) / math.log1p(-stop_probability))
