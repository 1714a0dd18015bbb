"""The value of a repeated game between two players who both play to win.

It is a zero-sum game whose state is the round and the score gap. Each state is a small matrix game over
the next round's values, solved backward from the end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ipd_baselines._solvers.limits import MAX_POSITIONS, TOLERANCE, check_length, check_positions
from ipd_baselines._solvers.stakes import (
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


@dataclass(frozen=True)
class Position:
    """A state under perfect play, for the player about to move. A win is 1, a draw 0 and a loss -1.

    `move_values` holds what each legal move is sure to get against an opponent who plays perfectly, and
    `strategy` the chance with which perfect play picks each.
    """

    value: float
    move_values: dict[int, float]
    strategy: dict[int, float]


class GapGame:
    def __init__(self, rules: Rules | PublicRules, horizon: Horizon) -> None:
        check_length(horizon)
        self.stakes, self._horizon = Stakes(rules), horizon
        # [own intended move, opponent's intended move, change in the gap + 1]
        changes = np.eye(3)[self.stakes.steps + 1]
        self._changes = np.einsum("im,jo,moc->ijc", self.stakes.execution, self.stakes.execution, changes)
        self._position = lru_cache(_MAX_KEPT_POSITIONS)(self._solve)
        # The values after round 1, 2…, or after any round when the horizon has no cap.
        self._later = [self._sweep()] if horizon.high is None else self._induct_backward(horizon.high)

    @property
    def positions(self) -> int:
        return sum(values.size for values in self._later)

    def position(self, round: int, gap: int) -> Position:
        return self._position(min(round, len(self._later) - 1), gap)

    def _solve(self, round: int, gap: int) -> Position:
        matrix = self._matrices(np.array([gap]), self._horizon.hazard(round), self._later[round])
        return _position(matrix[..., 0], self.stakes)

    def _induct_backward(self, length: int) -> list[Floats]:
        later, positions = [np.zeros(1)], 0
        for round in range(length - 1, 0, -1):
            width = min(round, self._width(later[-1]))
            check_positions(positions := positions + 2 * width + 1)
            later.append(self._values(width, self._horizon.hazard(round), later[-1]))
        return later[::-1]

    def _sweep(self) -> Floats:
        """Each sweep looks one round further ahead, until more can't move a value by 2**-53."""
        stop = self._horizon.stop_probability
        values, positions = np.zeros(1), 0
        for sweep in range(rounds_that_matter(stop)):
            width = self._width(values)
            positions += max(2 * width + 1, _POSITIONS_PER_SWEEP)
            check_positions(2 * width + 1)
            check_positions(positions, _MAX_SWEPT_POSITIONS)
            values, before = self._values(width, stop if sweep else 1.0, values), values
            if np.array_equal(values, before):
                break
        return values

    def _width(self, later: Floats) -> int:
        return max(width_of(later), self.stakes.twist_steps + 1) + 1

    def _values(self, width: int, hazard: float, later: Floats) -> Floats:
        values = _game_values(self._matrices(gaps_within(width), hazard, later))
        # Gaps past a table's end read that end, so a run of equal values there needn't be kept.
        varied = (values != values[0]) | (values[::-1] != values[-1])
        spare = min(width, int(varied.argmax()) - 1) if varied.any() else width
        return values[spare : len(values) - spare].copy()

    def _matrices(self, gaps: Ints, hazard: float, later: Floats) -> Floats:
        """[own intended move, opponent's intended move, gap], for a run of consecutive gaps."""
        around = np.arange(gaps[0] - 1, gaps[-1] + 2)
        after = at_gaps(later, around)
        if hazard:
            after = after + hazard * (self.stakes.outcomes(around) - after)
        # Adding changes to the middle value keeps a certain result exactly 1, 0 or -1 under noise.
        level = after[1:-1]
        down, up = self._changes[..., 0, None], self._changes[..., 2, None]
        matrices: Floats = level + down * (after[:-2] - level) + up * (after[2:] - level)
        return matrices


def _game_values(matrices: Floats) -> Floats:
    if len(matrices) > 2:
        return _cyclic_value(matrices)
    floor, ceiling = matrices.min(axis=1).max(axis=0), matrices.max(axis=0).min(axis=0)
    (a, b), (c, d) = matrices
    mixed = floor < ceiling
    first = np.divide(d - c, (a - b) + (d - c), out=np.zeros_like(a), where=mixed)
    values: Floats = np.where(mixed, c + first * (a - c), floor)
    return values


def _cyclic_value(matrices: Floats) -> Floats:
    """Each throw wins, draws and loses against one throw each, so even odds are optimal for both."""
    level = matrices[0, 0]
    value: Floats = level + (matrices[0] - level).mean(axis=0)
    return value


def _position(matrix: Floats, stakes: Stakes) -> Position:
    value = float(_game_values(matrix[..., None])[0])
    if len(matrix) > 2:
        return Position(
            value, dict.fromkeys(stakes.moves, value), dict.fromkeys(stakes.moves, 1 / len(matrix))
        )
    rows = matrix.tolist()
    return Position(
        value, dict(enumerate(_move_values(rows, value))), dict(enumerate(_strategy(rows, stakes)))
    )


def _move_values(rows: Sequence[Sequence[float]], value: float) -> list[float]:
    """Each move's worst result among the opponent's optimal strategies.

    It equals the state's value exactly for the moves that some optimal strategy uses.
    """
    # The opponent's optimal chances of its second move form an interval, whose ends are among these.
    ends = [0.0, 1.0, *((value - left) / (right - left) for left, right in rows if left != right)]
    results = [[left + end * (right - left) for left, right in rows] for end in ends if 0 <= end <= 1]
    least = min(map(max, results))
    optimal = [result for result in results if max(result) <= least + TOLERANCE]
    worst = map(min, zip(*optimal, strict=True))
    return [value if result >= value - TOLERANCE else result for result in worst]


def _strategy(rows: Sequence[Sequence[float]], stakes: Stakes) -> list[float]:
    (a, b), (c, d) = rows
    if max(min(a, b), min(c, d)) < min(max(a, c), max(b, d)):
        first = (d - c) / ((a - b) + (d - c))
        return [first, 1 - first]
    # Of equally safe moves, take the one that gains most from a mistake, and then the better score.
    best = max(stakes.moves, key=lambda move: (min(rows[move]), max(rows[move]), stakes.blind_scores[move]))
    return [float(move == best) for move in stakes.moves]
