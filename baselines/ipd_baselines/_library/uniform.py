"""The player that suits every game."""

from ipd_baselines._follower import Follower, Run
from ipd_baselines._library.board import BoardActor, BoardRun, free_cells
from ipd_baselines._library.tabular import TableRun, memoryless_table
from ipd_env import BatchActor, Setting, StateTable
from ipd_env._games import GAMES


class Random(Follower):
    """Plays each legal move with the same chance."""

    name = "random"
    games = tuple(GAMES)
    source = "Axelrod (1980), Effective choice in the prisoner's dilemma"

    def __init__(self) -> None:
        super().__init__()

    def table(self, setting: Setting) -> StateTable | None:
        return None if setting.rules._on_board else memoryless_table([1.0] * len(setting.rules.payoffs))

    def batch(self, setting: Setting, size: int) -> BatchActor | None:
        return BoardActor(free_cells) if setting.rules._on_board else None

    def _begin(self, setting: Setting, seed: int) -> Run:
        table = self.table(setting)
        return TableRun(table, seed) if table else BoardRun(free_cells, setting.seat, seed)
