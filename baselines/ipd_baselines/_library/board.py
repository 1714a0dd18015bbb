"""Tic-tac-toe players. Each names the cells it would accept, as bits, and one of them is drawn evenly."""

import functools
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._follower import Follower, Run
from ipd_baselines._parameters import checked_number
from ipd_env import PASS, BatchActor, BatchView, Setting
from ipd_env._games.tictactoe import CELLS, FULL, is_free, take_turn
from ipd_env._random import ScalarOrArray, uniform

# From the mover's marks, the waiter's marks, the seed and the round, each an int or an array.
Candidates: TypeAlias = Callable[[ScalarOrArray, ScalarOrArray, ScalarOrArray, ScalarOrArray], ScalarOrArray]

_HAS_CELL = np.arange(FULL + 1)[:, None] >> np.arange(CELLS) & 1
_CELL_COUNT = _HAS_CELL.sum(axis=1)
_NTH_CELL = np.argsort(-_HAS_CELL, axis=1, kind="stable")


class BoardPlayer(Follower):
    games = ("tictactoe",)

    def batch(self, setting: Setting, size: int) -> BatchActor:
        self.check_rules(setting.rules)
        return BoardActor(self._candidates)

    def _begin(self, setting: Setting, seed: int) -> Run:
        return BoardRun(self._candidates, setting.seat, seed)

    @abstractmethod
    def _candidates(self, mine: Any, theirs: Any, seed: Any, round: Any) -> Any: ...


class Minimax(BoardPlayer):
    """Never loses, and breaks ties at random. With chance error_rate it plays any free cell instead."""

    name = "minimax"
    source = "von Neumann (1928), Zur Theorie der Gesellschaftsspiele"

    def __init__(self, error_rate: float = 0.0) -> None:
        self._error_rate = checked_number("error_rate", error_rate)
        super().__init__(error_rate=self._error_rate)

    def _candidates(self, mine: Any, theirs: Any, seed: Any, round: Any) -> Any:
        positions, inverse = np.unique(mine << CELLS | theirs, return_inverse=True)
        best = np.array([_solve(position >> CELLS, position & FULL)[1] for position in positions.tolist()])
        errs = uniform(seed, round, 1) < self._error_rate
        return np.where(errs, free_cells(mine, theirs), best[inverse])


class FirstFreeCell(BoardPlayer):
    """Takes the free cell with the lowest number."""

    name = "first_free_cell"
    source = "this package, as a control for position bias"

    def __init__(self) -> None:
        super().__init__()

    def _candidates(self, mine: Any, theirs: Any, seed: Any, round: Any) -> Any:
        free = free_cells(mine, theirs)
        return free & -free


class BoardRun:
    def __init__(self, candidates: Candidates, seat: int, seed: int) -> None:
        self._candidates, self._seat, self._seed = candidates, seat, seed
        self._mine = self._theirs = 0

    def choose(self, round: int) -> int:
        if round % 2 != self._seat:
            return PASS
        return int(_draw_cell(self._candidates, self._mine, self._theirs, self._seed, round))

    def observe(self, own: int, opponent: int, intended: int) -> None:
        self._mine |= 1 << own & FULL
        self._theirs |= 1 << opponent & FULL


class BoardActor:
    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates

    def act(self, views: BatchView) -> NDArray[np.int8]:
        actions = np.full(len(views), PASS, np.int8)
        moving = np.flatnonzero(views.round % 2 == views.seat)
        if moving.size:
            mine, theirs = views._marks[views.seat, moving], views._marks[1 - views.seat, moving]
            actions[moving] = _draw_cell(
                self._candidates, mine, theirs, views.seed[moving], views.round[moving]
            )
        return actions


def free_cells(mine: Any, theirs: Any, *_: Any) -> Any:
    return FULL & ~(mine | theirs)


def _draw_cell(candidates: Candidates, mine: Any, theirs: Any, seed: Any, round: Any) -> Any:
    cells = candidates(mine, theirs, seed, round)
    return _NTH_CELL[cells, np.intp(uniform(seed, round) * _CELL_COUNT[cells])]


@functools.cache
def _solve(mover: int, waiter: int) -> tuple[int, int]:
    """The position's value for the mover, and the cells that keep it."""
    values = {}
    for cell in range(CELLS):
        if is_free(mover | waiter, cell):
            marks, score, over = take_turn(mover, waiter, cell)
            values[cell] = score if over else -_solve(waiter, marks)[0]
    best = max(values.values(), default=0)
    return best, sum(1 << cell for cell, value in values.items() if value == best)
