"""Rounds a second in a tournament of the twelve classics: 200 rounds, noise 0.05, standings included."""

from collections.abc import Iterator
from functools import partial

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


def rows() -> Iterator[Row]:
    scripts = (_AXELROD, _ours(REPETITIONS, "numpy"), _ours(REPETITIONS))
    axelrod, numpy, numba = fastest(*(partial(exec, script, {}) for script in scripts), repeats=6)
    peer = FEW * ROUNDS_A_REPETITION / axelrod
    for name, seconds, target in (("NumPy", numpy, 300), ("Numba", numba, 2_000)):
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
