"""An opponent's state table, reduced to what the other player can know of it.

A table's next state may depend on a random branch, or on an intention that noise has hidden. The other
player sees only executed moves, so its state is a belief: exact whole-number odds on the table's states.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from ipd_baselines._solvers.limits import UnsolvableError
from ipd_baselines._solvers.stakes import Floats, Ints
from ipd_env import Rules, StateTable

MAX_BELIEFS = 100_000
# Beliefs times pairs of moves, which is the tighter limit in a large game.
_MAX_CELLS = 2_000_000
# In products of short whole numbers; long ones count for more. It takes a few seconds to use up.
_MAX_WORK = 1_500_000

_Belief: TypeAlias = tuple[tuple[int, int], ...]
# For one state: each way to execute a move, as that move, its odds and the successor for each reply.
_Ways: TypeAlias = list[tuple[int, int, list[int]]]


class Beliefs(NamedTuple):
    """Belief 0 is the start, and they are numbered in order of the first round that can reach them."""

    # [belief, opponent's executed move]
    chances: Floats
    # [belief, own executed move, opponent's executed move]. A move that the opponent can't make leads
    # where its likeliest move does, so that a plan has an answer to anyone.
    successors: Ints

    def spans(self) -> Iterator[slice]:
        """For each round in turn, a run of beliefs that holds all those that it can reach."""
        span = slice(0, 1)
        while True:
            yield span
            following = self.successors[span]
            span = slice(int(following.min()), int(following.max()) + 1)


def track(table: StateTable, rules: Rules, seat: int) -> Beliefs:
    """What `seat` can know of its opponent's table."""
    tracker = _Tracker(table, rules, seat)
    chances: list[list[float]] = []
    successors: list[list[list[int]]] = []
    rounds = 0
    while len(chances) < len(tracker.numbers):
        rounds += 1
        for belief in tracker.found[len(chances) :]:
            belief_chances, following = tracker.expand(belief, last=rounds == rules.horizon.high)
            chances.append(belief_chances)
            successors.append(following)
    return Beliefs(np.array(chances), np.array(successors, np.intp).transpose(0, 2, 1))


class _Tracker:
    def __init__(self, table: StateTable, rules: Rules, seat: int) -> None:
        self.found: list[_Belief] = [((0, 1),)]
        self.numbers = {self.found[0]: 0}
        self._table = table
        self._moves, self._replies = map(range, table.successors.shape[2:])
        self._max_beliefs = min(MAX_BELIEFS, _MAX_CELLS // (len(self._moves) * len(self._replies)))
        noise = rules.noise_model.chances(1 - seat)
        draws = math.lcm(*(chance.denominator for row in noise for chance in row))
        # For each intended move, the moves that may be executed and their odds.
        self._executed = [
            [(move, int(odds * draws)) for move, odds in enumerate(row) if odds] for row in noise
        ]
        # Floats are multiples of a power of two, so one scale makes every cut whole.
        self._scale = max(cut.as_integer_ratio()[1] for cut in np.unique(table.cuts).tolist())
        self._known_ways: dict[int, _Ways] = {}
        self._work = 0
        self._hidden = False

    def expand(self, belief: _Belief, last: bool) -> tuple[list[float], list[list[int]]]:
        """The chance of each move by the opponent, and the next belief for [that move][own move]."""
        totals = [0 for _ in self._moves]
        odds: list[list[dict[int, int]]] = [[defaultdict(int) for _ in self._replies] for _ in self._moves]
        for state, weight in belief:
            for move, move_odds, successors in self._ways(state):
                joint = weight * move_odds
                totals[move] += joint
                for reply, successor in enumerate(successors):
                    odds[move][reply][successor] += joint
                self._work += len(successors) * (1 + joint.bit_length() // 1024) ** 2
        likeliest, total = totals.index(max(totals)), sum(totals)
        following = [
            [0 if last else self._number(after) for after in odds[move if totals[move] else likeliest]]
            for move in self._moves
        ]
        self._check_size()
        return [share / total for share in totals], following

    def _number(self, odds: dict[int, int]) -> int:
        self._hidden |= len(odds) > 1
        common = math.gcd(*odds.values())
        belief = tuple((state, odds[state] // common) for state in sorted(odds))
        if belief not in self.numbers:
            self.numbers[belief] = len(self.found)
            self.found.append(belief)
        return self.numbers[belief]

    def _ways(self, state: int) -> _Ways:
        if state not in self._known_ways:
            cuts, actions, successors = (part[state] for part in self._table.as_lists)
            ways, below = [], 0
            for cut, action, following in zip(cuts, actions, successors, strict=True):
                numerator, denominator = cut.as_integer_ratio()
                above = numerator * (self._scale // denominator)
                for move, odds in self._executed[action]:
                    if above > below:
                        ways.append((move, odds * (above - below), following[move]))
                below = above
            self._known_ways[state] = ways
        return self._known_ways[state]

    def _check_size(self) -> None:
        if self._hidden and (self._work > _MAX_WORK or len(self.found) > self._max_beliefs):
            raise UnsolvableError(
                "its moves don't reveal its state, and there are too many beliefs about that state to "
                "follow exactly: try fewer rounds"
            )
        if len(self.found) > self._max_beliefs:
            raise UnsolvableError(f"it has more than the solver's limit of {self._max_beliefs:,} states")
        if self._work > 20 * _MAX_WORK:
            raise UnsolvableError(
                "it has too many states, each with too many ways to move, to follow exactly"
            )
