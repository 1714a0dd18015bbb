"""Tic-tac-toe players. Each names the cells that it prefers, as bits, and one of them is drawn evenly."""

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._follower import Follower, Run
from ipd_baselines._parameters import checked_number
from ipd_env import PASS, BatchActor, BatchView, Setting
from ipd_env._games.tictactoe import CELLS, FULL, is_free, take_turn
from ipd_env.authoring import Needs, ScalarOrArray, uniform

_HAS_CELL = np.arange(FULL + 1)[:, None] >> np.arange(CELLS) & 1
_CELL_COUNT = _HAS_CELL.sum(axis=1)
_NTH_CELL = np.argsort(-_HAS_CELL, axis=1, kind="stable")


@functools.cache
def move_values(mover: int, waiter: int) -> Mapping[int, int]:
    """Each free cell's result for the mover under perfect play: 1, 0 or -1."""
    values = {}
    for cell in range(CELLS):
        if is_free(mover | waiter, cell):
            marks, score, over = take_turn(mover, waiter, cell)
            values[cell] = score if over else -max(move_values(waiter, marks).values())
    return values


def free_cells(mine: ScalarOrArray, theirs: ScalarOrArray) -> ScalarOrArray:
    return FULL & ~(mine | theirs)


def _best_cells(mine: int, theirs: int) -> int:
    values = move_values(mine, theirs)
    best = max(values.values(), default=0)
    return sum(1 << cell for cell, value in values.items() if value == best)


def _lowest_cell(mine: int, theirs: int) -> int:
    free: int = free_cells(mine, theirs)
    return free & -free


class CellChooser(NamedTuple):
    """Plays one of the `preferred` cells, or with chance `error_rate` any free one. Also a batch actor."""

    preferred: Callable[[int, int], int]
    error_rate: float = 0.0

    def chances(self, mine: int, theirs: int) -> dict[int, float]:
        preferred, free = self.preferred(mine, theirs), free_cells(mine, theirs)
        total = (1 - self.error_rate) * _HAS_CELL[preferred] / _CELL_COUNT[preferred]
        total += self.error_rate * _HAS_CELL[free] / _CELL_COUNT[free]
        return {cell: chance for cell, chance in enumerate(total.tolist()) if chance}

    def draw(
        self, preferred: ScalarOrArray, free: ScalarOrArray, seed: ScalarOrArray, round: ScalarOrArray
    ) -> ScalarOrArray:
        cells = preferred | free * (uniform(seed, round, 1) < self.error_rate)
        return _NTH_CELL[cells, np.intp(uniform(seed, round) * _CELL_COUNT[cells])]

    def act(self, views: BatchView) -> NDArray[np.int8]:
        actions = np.full(len(views), PASS, np.int8)
        moving = np.flatnonzero(views.round % 2 == views.seat)
        mine, theirs = views._marks[views.seat, moving], views._marks[1 - views.seat, moving]
        positions, inverse = np.unique(mine << CELLS | theirs, return_inverse=True)
        preferred = np.array(
            [self.preferred(each >> CELLS, each & FULL) for each in positions.tolist()], np.int64
        )
        actions[moving] = self.draw(
            preferred[inverse], free_cells(mine, theirs), views.seed[moving], views.round[moving]
        )
        return actions


class BoardRun:
    def __init__(self, chooser: CellChooser, seat: int, seed: int) -> None:
        self._chooser, self._seat, self._seed = chooser, seat, seed
        self._mine = self._theirs = 0

    def choose(self, round: int) -> int:
        if round % 2 != self._seat:
            return PASS
        marks = self._mine, self._theirs
        return int(self._chooser.draw(self._chooser.preferred(*marks), free_cells(*marks), self._seed, round))

    def observe(self, own: int, opponent: int, intended: int) -> None:
        self._mine |= 1 << own & FULL
        self._theirs |= 1 << opponent & FULL


class _BoardPlayer(Follower):
    needs = Needs("tictactoe", lambda rules: rules.game == "tictactoe")
    games = ("tictactoe",)
    _chooser: CellChooser

    def cell_chances(self, mine: int, theirs: int) -> dict[int, float]:
        """The chance of each cell that it may play, from both seats' marks. The solver reads this."""
        return self._chooser.chances(mine, theirs)

    def batch(self, setting: Setting, size: int) -> BatchActor:
        self.check_rules(setting.rules)
        return self._chooser

    def begin(self, setting: Setting, seed: int) -> Run:
        return BoardRun(self._chooser, setting.seat, seed)


class Minimax(_BoardPlayer):
    """Never loses, and breaks ties at random. With chance error_rate it plays any free cell instead."""

    name = "minimax"
    source = "von Neumann (1928), Zur Theorie der Gesellschaftsspiele"

    def __init__(self, error_rate: float = 0.0) -> None:
        self._chooser = CellChooser(_best_cells, checked_number("error_rate", error_rate))
        super().__init__(error_rate=self._chooser.error_rate)


class FirstFreeCell(_BoardPlayer):
    """Takes the free cell with the lowest number."""

    name = "first_free_cell"
    deterministic = True
    source = "this package, as a control for position bias"

    def __init__(self) -> None:
        self._chooser = CellChooser(_lowest_cell)
        super().__init__()
