"""The value of a repeated game between two players who both play to win.

It is a zero-sum game whose state is the round and the score gap. Each state is a small matrix game over
the next round's values, solved backward from the end. Values are kept for seat 0.
"""

from functools import lru_cache

import numpy as np

from ipd_baselines._solvers import zero_sum
from ipd_baselines._solvers.limits import (
    MAX_POSITIONS,
    UnsolvableError,
    WorkBudget,
    check_length,
    check_positions,
)
from ipd_baselines._solvers.position import Position
from ipd_baselines._solvers.stakes import (
    LONGEST_STEP,
    Floats,
    Ints,
    Stakes,
    at_gaps,
    gaps_within,
    rounds_that_matter,
    width_of,
)
from ipd_env import Horizon, PublicRules, Rules

# A match with no cap keeps only its latest sweep, so it can afford more of them.
_MAX_SWEPT_POSITIONS = 5 * MAX_POSITIONS
_POSITIONS_PER_SWEEP = 1_000
_MAX_KEPT_POSITIONS = 50_000
_CELLS_AT_ONCE = 500_000


class GapGame:
    def __init__(self, rules: Rules | PublicRules, horizon: Horizon) -> None:
        check_length(horizon)
        first = Stakes(rules, 0)
        self._symmetric = rules.definition.symmetric
        self.stakes = first, first if self._symmetric else Stakes(rules, 1)
        if first.reach == LONGEST_STEP:
            raise UnsolvableError("the score gap can take too many values: try rounder payoffs")
        self._horizon, self._reach, self._balanced = horizon, first.reach, first.is_balanced
        self._budget = WorkBudget()
        steps, chances = first.step_chances()
        self._shifts = [0, *(step for step in steps if step)]
        # For each shift after the first, its chance by [own intended move, opponent's intended move].
        self._chances = [chances[..., index, None] for index, step in enumerate(steps) if step]
        self._position = lru_cache(_MAX_KEPT_POSITIONS)(self._solve)
        self._cuts = lru_cache(_MAX_KEPT_POSITIONS)(self._find_cuts)
        # The values after round 1, 2…, or after any round when the horizon has no cap.
        self._later = [self._sweep()] if horizon.high is None else self._induct_backward(horizon.high)

    @property
    def positions(self) -> int:
        return sum(values.size for values in self._later)

    def position(self, round: int, gap: int, seat: int) -> Position:
        return self._position(min(round, len(self._later) - 1), gap, seat)

    def cuts(self, round: int, gap: int, seat: int) -> list[float]:
        """One state's strategy, ready for a draw."""
        return self._cuts(min(round, len(self._later) - 1), gap, seat)

    def strategies(self, round: int, gaps: Ints, seat: int) -> Floats:
        """[move, gap]: the chance with which perfect play picks each move."""
        matrices = self._matrices_for(min(round, len(self._later) - 1), gaps, seat)
        if self._balanced:
            return np.full((len(matrices), len(gaps)), 1 / len(matrices))
        return _strategies(matrices, zero_sum.solve(matrices).mixtures, self.stakes[seat])

    def _find_cuts(self, round: int, gap: int, seat: int) -> list[float]:
        return list(cuts_of(self.strategies(round, np.array([gap]), seat))[0].tolist())

    def _solve(self, round: int, gap: int, seat: int) -> Position:
        matrices = self._matrices_for(round, np.array([gap]), seat)
        if self._balanced:
            value, moves = _mean_result(matrices).item() + 0.0, range(len(matrices))
            return Position(value, dict.fromkeys(moves, value), dict.fromkeys(moves, 1 / len(moves)))
        values, mixtures = zero_sum.solve(matrices)
        value, strategy = values.item() + 0.0, _strategies(matrices, mixtures, self.stakes[seat])
        move_values = zero_sum.row_values(matrices[..., 0], value)
        return Position(value, dict(enumerate(move_values)), dict(enumerate(strategy[:, 0].tolist())))

    def _induct_backward(self, length: int) -> list[Floats]:
        later, positions = [np.zeros(1)], 0
        for round in range(length - 1, 0, -1):
            width = min(round * self._reach, self._width(later[-1]))
            check_positions(positions := positions + 2 * width + 1, reach=self._reach)
            later.append(self._values(width, self._horizon.hazard(round), later[-1]))
        return later[::-1]

    def _sweep(self) -> Floats:
        """Each sweep looks one round further ahead, until more can't move a value by 2**-53."""
        stop = self._horizon.stop_probability
        values, positions = np.zeros(1), 0
        for sweep in range(rounds_that_matter(stop)):
            width = self._width(values)
            positions += max(2 * width + 1, _POSITIONS_PER_SWEEP)
            check_positions(2 * width + 1, reach=self._reach)
            check_positions(positions, _MAX_SWEPT_POSITIONS, self._reach)
            values, before = self._values(width, stop if sweep else 1.0, values), values
            if np.array_equal(values, before):
                break
        return values

    def _width(self, later: Floats) -> int:
        return max(width_of(later), self.stakes[0].twist_steps + 1) + self._reach

    def _values(self, width: int, hazard: float, later: Floats) -> Floats:
        count, cells, reach = 2 * width + 1, self.stakes[0].steps.size, self._reach
        self._budget.spend(count * cells * len(self._shifts))
        after, values = self._after(gaps_within(width + reach), hazard, later), np.empty(count)
        for start in range(0, count, size := _CELLS_AT_ONCE // cells):
            end = min(start + size, count)
            matrices = self._matrices(
                [after[start + reach + each : end + reach + each] for each in self._shifts]
            )
            values[start:end] = (
                _mean_result(matrices) if self._balanced else zero_sum.values_of(matrices, self._budget)
            )
        # Gaps past a table's end read that end, so a run of equal values there needn't be kept.
        varied = (values != values[0]) | (values[::-1] != values[-1])
        spare = min(width, int(varied.argmax()) - 1) if varied.any() else width
        return values[spare : len(values) - spare].copy()

    def _after(self, gaps: Ints, hazard: float, later: Floats) -> Floats:
        """What it is worth to finish a round at each gap."""
        after = at_gaps(later, gaps)
        return after + hazard * (self.stakes[0].outcomes(gaps) - after) if hazard else after

    def _matrices(self, by_shift: list[Floats]) -> Floats:
        """[seat 0's intended move, seat 1's, gap], from what each shift of the gap would be worth."""
        level, *shifted = by_shift
        if not shifted:
            return np.tile(level, (*self.stakes[0].steps.shape, 1))
        # Adding changes to the present gap's value keeps a certain result exactly 1, 0 or -1 under noise.
        matrices = level
        for chances, value in zip(self._chances, shifted, strict=True):
            matrices = matrices + chances * (value - level)
        return matrices

    def _matrices_for(self, round: int, gaps: Ints, seat: int) -> Floats:
        """[this seat's intended move, the opponent's, gap]."""
        mirrored = seat == 1 and not self._symmetric
        reached = np.add.outer(self._shifts, -gaps if mirrored else gaps)
        matrices = self._matrices(list(self._after(reached, self._horizon.hazard(round), self._later[round])))
        return 0.0 - matrices.swapaxes(0, 1) if mirrored else matrices


def _mean_result(matrices: Floats) -> Floats:
    level = matrices[0, 0]
    value: Floats = level + (matrices[0] - level).mean(axis=0)
    return value


def _strategies(matrices: Floats, mixtures: Floats, stakes: Stakes) -> Floats:
    # Of equally safe moves, take the one that gains most from a mistake, and then the better score.
    worst, best = matrices.min(axis=1), matrices.max(axis=1)
    blind = stakes.blind_scores[:, None].repeat(worst.shape[1], axis=1)
    chosen = np.lexsort((-blind, -best, -worst), axis=0)[0]
    return np.where(mixtures.any(axis=0), mixtures, np.arange(len(matrices))[:, None] == chosen)


def cuts_of(strategies: Floats) -> Floats:
    """[move, state] chances as a state table's [state, move] cuts."""
    totals = strategies.cumsum(axis=0)
    # Rounding must leave no sliver of chance for a move that has none.
    return np.where(totals >= totals[-1].clip(max=1), 1.0, totals).T
