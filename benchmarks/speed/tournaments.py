"""Rounds a second in a tournament of the twelve classics: 200 rounds, noise 0.05, standings included."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ipd_benchmarks import tournament
from ipd_env import Setting, StateTable, View
from speed.environments import THREE_BY_THREE
from speed.measuring import Row, fastest, python, rate

REPETITIONS, FEW = 1_000, 10
# Axelrod always plays each strategy against itself too, so both sides do.
ROUNDS_A_REPETITION = 200 * 12 * 13 // 2

_AXELROD = f"""
import axelrod as axl
players = [
    axl.Cooperator(), axl.Defector(), axl.Random(), axl.Alternator(), axl.TitForTat(),
    axl.SuspiciousTitForTat(), axl.TitFor2Tats(), axl.TwoTitsForTat(), axl.GTFT(), axl.Grudger(),
    axl.WinStayLoseShift(), axl.ZDExtort2(),
]
tournament = axl.Tournament(players, turns=200, noise=0.05, repetitions={FEW}, seed=0)
tournament.play(progress_bar=False).ranked_names
"""


def _ours(repetitions: int, engine: str = "auto") -> str:
    return f"""
import ipd_benchmarks
ipd_benchmarks.tournament(
    "classics", rounds=200, noise=0.05, repetitions={repetitions}, self_play=True,
    engine="{engine}", progress=False
).standings
"""


def _table_players(moves: int) -> dict[str, Any]:
    """Twelve seeded machines of four states. As among the classics, a quarter of them draw their moves."""
    generator, players = np.random.default_rng(0), {}
    for number in range(12):
        cuts = np.tile([0.7, 1.0] if number % 4 == 0 else [1.0], (4, 1))
        actions, successors = (
            generator.integers(moves, size=cuts.shape),
            generator.integers(4, size=(*cuts.shape, moves, moves)),
        )
        players[f"machine {number}"] = _Machine(StateTable(cuts, actions, successors))
    return players


@dataclass(frozen=True)
class _Machine:
    held: StateTable

    def table(self, setting: Setting) -> StateTable:
        return self.held

    def act(self, view: View) -> int:
        raise NotImplementedError("this benchmark is of the table engine, which never asks for a move")


def _matrix_rows() -> Iterator[Row]:
    games: list[tuple[dict[str, Any], dict[str, Any]]] = [
        (_table_players(2), {"game": "ipd"}),
        (_table_players(3), {"game": "matrix", "payoffs": THREE_BY_THREE}),
    ]
    how: dict[str, Any] = {
        "rounds": 200,
        "noise": 0.05,
        "repetitions": REPETITIONS,
        "self_play": True,
        "progress": False,
    }
    for name in ("NumPy", "Numba"):
        jobs = (partial(tournament, players, engine=name.lower(), **game, **how) for players, game in games)
        dilemma, matrix = (REPETITIONS * ROUNDS_A_REPETITION / seconds for seconds in fastest(*jobs))
        yield Row(
            f"3×3 matrix tournament in {name}, against the dilemma's",
            rate(matrix),
            rate(dilemma),
            matrix / dilemma,
            0.7,
            style="{:.0%}",
        )


def rows() -> Iterator[Row]:
    scripts = (_AXELROD, _ours(REPETITIONS, "numpy"), _ours(REPETITIONS))
    axelrod, numpy, numba = fastest(*(partial(exec, script, {}) for script in scripts), repeats=6)
    peer = FEW * ROUNDS_A_REPETITION / axelrod
    for name, seconds, target in (("NumPy", numpy, 300), ("Numba", numba, 5_000)):
        ours = REPETITIONS * ROUNDS_A_REPETITION / seconds
        yield Row(
            f"Tournament in {name}, against Axelrod",
            rate(ours),
            rate(peer),
            ours / peer,
            target,
            style="{:,.0f}×",
        )
    theirs, ours = fastest(partial(python, _AXELROD), partial(python, _ours(FEW)), repeats=2)
    yield Row(
        "Small tournament from a cold start, against Axelrod",
        f"{ours:.2f} s",
        f"{theirs:.2f} s",
        theirs / ours,
        10,
    )
    yield from _matrix_rows()
