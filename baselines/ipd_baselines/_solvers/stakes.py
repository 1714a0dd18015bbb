"""A repeated game as the solvers see it.

The settlement and the winner depend on the two totals only through their difference, and a round changes
that by nothing or by one fixed amount. So the gap is a whole number of such steps: own total minus the
opponent's. Tables hold a row of gaps from -width to width, and a gap past either end reads that end.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._solvers.limits import UnsolvableError
from ipd_env import PublicRules, Rules, View

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]


class Stakes:
    def __init__(self, rules: Rules | PublicRules) -> None:
        self.scoring = scoring = rules._scoring
        self.moves = moves = range(len(rules.payoffs))
        changes = [
            [scoring.payoffs[own][other] - scoring.payoffs[other][own] for other in moves] for own in moves
        ]
        self._ticks_per_step = math.gcd(*(change for row in changes for change in row))
        # [own executed move, opponent's executed move]
        self.steps: Ints = np.array([[self.in_steps(change) for change in row] for row in changes], np.intp)
        if np.abs(self.steps).max() > 1:
            raise UnsolvableError(
                f"the solvers don't cover {rules.game}: its score gap moves in unequal steps"
            )
        self.rewards: Floats = scoring.sign * np.array(rules.payoffs)
        # [intended move, executed move]
        self.execution: Floats = np.eye(len(moves)) * (1 - rules.noise)
        self.execution[list(moves), list(rules._struck)] += rules.noise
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

    def in_steps(self, ticks: int) -> int:
        return ticks // self._ticks_per_step if self._ticks_per_step else 0

    def steps_for(self, points: float) -> int | None:
        """A gap in the game's units as steps, or None if it isn't a whole number of them."""
        step = self.scoring.points(self._ticks_per_step)
        steps = round(points / step) if step and math.isfinite(points) else 0
        return steps if math.isclose(steps * step, points) else None

    def gap_of(self, view: View) -> int:
        return self.in_steps(view._moment[2] - view._moment[3])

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
    width = width_of(table)
    return width + max(-width, min(width, gap))


def rounds_that_matter(stop_probability: float) -> int:
    """A length that an uncapped match outlasts with a chance below 2**-54, which floats can't show."""
    if stop_probability == 1:
        return 1
    return math.ceil(-54 * math.log(2) / math.log1p(-stop_probability))
