"""Nowak and May's (1992) lattice at its full size, stored: its time, its memory and its cooperators."""

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from speed.measuring import Row, python

_PUBLISHED = 12 * math.log(2) - 8
_SCRIPT = """
from ipd_benchmarks import Lattice, evolve
results = evolve(
    {{"always_cooperate": 0.6, "always_defect": 0.4}}, 200, "best_neighbour", Lattice(400), self_play=True,
    fitness="total", payoffs=dict(R=1, S=0, T=1.85, P=0), rounds=1, out={out!r},
)
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(results.population["always_cooperate"].tail(100).mean(), int(peak) * 1024)
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        share, peak = map(float, python(_SCRIPT.format(out=str(Path(folder, "run.db")))).split())
        seconds = time.perf_counter() - started
    work = "A 400×400 lattice, 200 generations"
    yield Row(f"{work}: time", "", "", seconds, 60, True, "{:.0f} s")
    yield Row(f"{work}: peak memory", "", "", peak / 1e9, 1, True, "{:.2f} GB")
    gap = abs(share - _PUBLISHED)
    yield Row(
        "Its cooperators, against Nowak and May",
        f"{share:.4f}",
        f"{_PUBLISHED:.4f}",
        gap,
        0.005,
        True,
        "{:.4f} apart",
    )
