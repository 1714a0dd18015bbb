"""The player that suits every game."""

from functools import cache

from ipd_baselines._follower import Follower, Run
from ipd_baselines._library.board import BoardRun, CellChooser, free_cells
from ipd_baselines._library.tabular import TableRun, memoryless_table
from ipd_env import BatchActor, Setting, StateTable
from ipd_env._games import GAMES

_ANY_CELL = CellChooser(free_cells)


@cache
def _any_move(moves: int) -> StateTable:
    return memoryless_table([1.0] * moves)


class Random(Follower):
    """Plays each legal move with the same chance."""

    name = "random"
    games = tuple(GAMES)
    source = "Axelrod (1980), Effective choice in the prisoner's dilemma"

    def __init__(self) -> None:
        super().__init__()

    def table(self, setting: Setting) -> StateTable | None:
        return None if setting.rules._on_board else _any_move(len(setting.rules.payoffs))

    def cell_chances(self, mine: int, theirs: int) -> dict[int, float]:
        return _ANY_CELL.chances(mine, theirs)

    def batch(self, setting: Setting, size: int) -> BatchActor | None:
        return _ANY_CELL if setting.rules._on_board else None

    def _begin(self, setting: Setting, seed: int) -> Run:
        table = self.table(setting)
        return TableRun(table, seed) if table else BoardRun(_ANY_CELL, setting.seat, seed)
