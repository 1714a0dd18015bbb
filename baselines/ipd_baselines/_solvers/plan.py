"""The best play against a finite-state opponent, for every position that a match can reach.

Values are arrays of [goal, belief, gap], signed so that more is better, and count what is still to come.
The first goal is the game's objective and the last is the score, which breaks ties when playing to win.
"""

import hashlib
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._solvers.beliefs import Beliefs, track
from ipd_baselines._solvers.cache import cached
from ipd_baselines._solvers.limits import (
    MAX_POSITIONS,
    TOLERANCE,
    UnsolvableError,
    check_length,
    check_positions,
)
from ipd_baselines._solvers.stakes import (
    Floats,
    Ints,
    Stakes,
    at_gaps,
    column_of,
    gaps_within,
    rounds_that_matter,
    width_of,
)
from ipd_env import Rules, StateTable

# Each step of policy iteration solves a linear system, whose factors take up to beliefs² × gaps × reach.
MAX_ENDLESS_POSITIONS = 200_000
_MAX_FACTOR_ENTRIES = 20_000_000
_MAX_EVALUATED_POSITIONS = 5_000_000
# In pairs of moves: the largest game that the limits on positions are for, and the most over all rounds.
_SMALL_GAME = 9
_MAX_PAIRS = 1_100_000


class _Stage(NamedTuple):
    # The tables start at this belief.
    first: int
    # [intended move, belief, gap], for the first goal.
    move_values: Floats
    # [belief, gap]
    choices: NDArray[np.int8]


@dataclass(frozen=True)
class Plan:
    stakes: Stakes
    beliefs: Beliefs
    # One for each round, or one for all rounds when the horizon has no cap.
    stages: list[_Stage]
    value: float
    signed_score: float

    @property
    def positions(self) -> int:
        return sum(stage.choices.size for stage in self.stages)

    def choice(self, round: int, belief: int, gap: int) -> int:
        first, _, choices = self._stage(round)
        return int(choices[belief - first, column_of(choices, gap)])

    def move_values(self, round: int, belief: int, gap: int) -> list[float]:
        first, table, _ = self._stage(round)
        values: list[float] = table[:, belief - first, column_of(table, gap)].tolist()
        return values

    def _stage(self, round: int) -> _Stage:
        return self.stages[round] if round < len(self.stages) else self.stages[-1]


def plan_against(table: StateTable, rules: Rules, seat: int) -> Plan:
    side = 0 if rules.definition.symmetric else seat
    return cached((rules, side, table_hash(table)), lambda: _solve(table, rules, side))


def table_hash(table: StateTable) -> str:
    content = hashlib.sha256(repr(table.successors.shape).encode())
    for part in (table.cuts, table.actions, table.successors):
        content.update(part.data)
    return content.hexdigest()


def _solve(table: StateTable, rules: Rules, seat: int) -> Plan:
    check_length(rules.horizon)
    problem = _Problem(rules, seat, track(table, rules, seat))
    if rules.horizon.high is None:
        stages, values = _iterate_policies(problem, rules.horizon.stop_probability)
    else:
        stages, values = _induct_backward(problem, rules.horizon.high)
    start = values[:, 0, column_of(values, 0)]
    return Plan(problem.stakes, problem.beliefs, stages, float(start[0]), float(start[-1]))


class _Problem:
    def __init__(self, rules: Rules, seat: int, beliefs: Beliefs) -> None:
        self.stakes, self.beliefs, self.horizon = Stakes(rules, seat), beliefs, rules.horizon
        self.to_win = rules.objective == "win"
        self.gap_matters = bool(
            self.stakes.steps.any() and (self.to_win or rules.tie_penalty or rules.reward_twist)
        )
        self.reach = self.stakes.reach if self.gap_matters else 0
        # Past this gap, every ending is alike.
        self.widest_special_gap = self.stakes.twist_steps if self.to_win else 0
        rewards = self.stakes.rewards
        self._rewards = np.stack([rewards * 0, rewards] if self.to_win else [rewards])[..., None]

    def width(self, rounds_left: int) -> int:
        """A gap from which no special ending can be reached any more."""
        return self.widest_special_gap + rounds_left * self.reach + 1 if self.gap_matters else 0

    def check_positions(self, count: int, limit: int = MAX_POSITIONS) -> None:
        """A position costs more in a game of many moves, so fewer are allowed."""
        cells = max(self.stakes.steps.size, _SMALL_GAME)
        check_positions(count, limit * _SMALL_GAME // cells, self.reach)

    def endings(self, width: int) -> Floats:
        """[goal, gap]: what the end of the match adds."""
        gaps = gaps_within(width)
        settlements = self.stakes.settlements(gaps)
        return np.stack([self.stakes.outcomes(gaps), settlements] if self.to_win else [settlements])

    def move_values(
        self, span: slice, gaps_after: Ints, hazard: float, endings: Floats, later: Floats
    ) -> Floats:
        """[intended move, goal, belief, gap] for a span of beliefs.

        `gaps_after` is [own move, opponent's move, gap], and `later` holds the next round's values,
        from the first belief that this span leads to.
        """
        chances, successors = self.beliefs.chances[span], self.beliefs.successors[span]
        now = self._rewards + hazard * at_gaps(endings, gaps_after)
        executed = np.einsum("bo,kmog->mkbg", chances, now)
        if hazard < 1:
            rows, columns = successors - successors.min(), gaps_after + width_of(later)
            for own, other in np.ndindex(self.stakes.steps.shape):
                reached = later.take(rows[:, own, other], axis=1).take(columns[own, other], 2, mode="clip")
                executed[own] += (1 - hazard) * chances[:, other, None] * reached
        values: Floats = np.einsum("im,mkbg->ikbg", self.stakes.execution, executed)
        return values

    def gaps_after(self, width: int) -> Ints:
        return self.stakes.steps[..., None] + gaps_within(width)


def _induct_backward(problem: _Problem, length: int) -> tuple[list[_Stage], Floats]:
    if length > (longest := _MAX_PAIRS // problem.stakes.steps.size):
        raise UnsolvableError(f"with this many moves, the solver's limit is {longest:,} rounds")
    rounds, positions = [], 0
    for round, span in enumerate(islice(problem.beliefs.spans(), length)):
        width = min(round * problem.reach, problem.width(length - round))
        problem.check_positions(positions := positions + (span.stop - span.start) * (2 * width + 1))
        rounds.append((span, width, problem.horizon.hazard(round)))
    last_width = min(length * problem.reach, problem.width(0))
    problem.check_positions(last_width)
    endings = problem.endings(last_width)
    stages, values = [], np.empty(0)
    for span, width, hazard in reversed(rounds):
        by_move = problem.move_values(span, problem.gaps_after(width), hazard, endings, values)
        if problem.to_win:
            by_move[:, 1][~_near_best(by_move[:, 0])] = -np.inf
        values = by_move.max(axis=0)
        stages.append(_Stage(span.start, by_move[:, 0].copy(), by_move[:, -1].argmax(axis=0).astype(np.int8)))
    return stages[::-1], values


def _iterate_policies(problem: _Problem, stop: float) -> tuple[list[_Stage], Floats]:
    """Solve a match with no cap, where every round looks alike.

    The gap has no bound, so the table holds it back at ±width. That changes an ending only in a match
    that outlasts `rounds_that_matter`, so it moves no value by more than 2**-54 of the endings' range.
    """
    count, width = len(problem.beliefs.chances), problem.width(rounds_that_matter(stop))
    size = count * (2 * width + 1)
    check_positions(
        size,
        min(MAX_ENDLESS_POSITIONS, _MAX_FACTOR_ENTRIES // (count * max(problem.reach, 1))),
        problem.reach,
    )
    problem.check_positions(size, _MAX_EVALUATED_POSITIONS)
    gaps_after, endings = problem.gaps_after(width), problem.endings(problem.width(0))
    values = np.zeros((len(endings), count, 2 * width + 1))
    rewards = problem.move_values(slice(None), gaps_after, stop, endings, values)
    allowed = np.ones(rewards[:, 0].shape, bool)
    by_goal, evaluated = [], 0
    for goal in range(len(endings)):
        # Mixing the moves that aren't yet known to differ lets one step carry news across many gaps.
        used = allowed
        while True:
            problem.check_positions(evaluated := evaluated + size, _MAX_EVALUATED_POSITIONS)
            values[goal] = _evaluate(problem, used / used.sum(axis=0), rewards[:, goal], gaps_after, stop)
            later = values[:, problem.beliefs.successors.min() :]
            by_move = problem.move_values(slice(None), gaps_after, stop, endings, later)[:, goal]
            by_move = np.where(allowed, by_move, -np.inf)
            scale = max(np.abs(values[goal]).max(), np.abs(rewards[:, goal]).max())
            best = _near_best(by_move, scale)
            improvable = (used & ~best).any(axis=0)
            if not improvable.any():
                break
            used = np.where(improvable, _near_best(by_move, 0.0), used)
        allowed = best
        by_goal.append(by_move)
    return [_Stage(0, by_goal[0], by_goal[-1].argmax(axis=0).astype(np.int8))], values


def _evaluate(problem: _Problem, policy: Floats, rewards: Floats, gaps_after: Ints, stop: float) -> Floats:
    """The value of a policy[move, belief, gap]: the solution of v = r + (1 - stop) P v."""
    from scipy import sparse  # slow to import, and most games have a cap
    from scipy.sparse.linalg import spsolve

    _, count, gaps = policy.shape
    size = count * gaps
    # Each of these is [belief, gap, own move, opponent's move].
    executed = np.einsum("ibg,im->bgm", policy, problem.stakes.execution)
    chances = executed[..., None] * problem.beliefs.chances[:, None, None, :]
    columns = np.clip(gaps_after + gaps // 2, 0, gaps - 1).transpose(2, 0, 1)
    targets = problem.beliefs.successors[:, None] * gaps + columns
    sources = np.broadcast_to(np.arange(size).reshape(count, gaps, 1, 1), targets.shape)
    possible = chances > 0
    moves = sparse.csc_array((chances[possible], (sources[possible], targets[possible])), shape=(size, size))
    system = sparse.eye_array(size, format="csc") - (1 - stop) * moves
    expected: Floats = (policy * rewards).sum(axis=0).ravel()
    return np.asarray(spsolve(system, expected), np.float64).reshape(count, gaps)


def _near_best(by_move: Floats, scale: float = 1.0) -> NDArray[np.bool_]:
    near: NDArray[np.bool_] = by_move >= by_move.max(axis=0) - TOLERANCE * scale
    return near
