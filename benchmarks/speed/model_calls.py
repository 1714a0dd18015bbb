"""Calls a second in a stored tournament, with 32 in flight to a stand-in server that takes 200 ms."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ipd_benchmarks import tournament
from speed.measuring import Row

CONCURRENCY, DELAY = 32, 0.2
_SERVER = f"""
from tests.llm_policies.servers import FakeServer
with FakeServer(delay={DELAY}) as server:
    print(server.spec(), flush=True)
    input()
"""


def rows() -> Iterator[Row]:
    checkout, pipe = Path(__file__).parents[2], subprocess.PIPE
    with (
        subprocess.Popen(
            [sys.executable, "-c", _SERVER], cwd=checkout, stdin=pipe, stdout=pipe, text=True
        ) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        assert server.stdout
        players = [server.stdout.readline().strip(), "tit_for_tat", "random"]
        tournament(players, rounds=1, repetitions=1, progress=False)  # loads the client library
        started = time.perf_counter()
        results = tournament(
            players, rounds=20, repetitions=48, concurrency=CONCURRENCY, out=folder, progress=False
        )
        seconds = time.perf_counter() - started
        calls, ideal = len(results.calls) / seconds, CONCURRENCY / DELAY
        server.communicate("\n")
    yield Row(
        "Model calls, against the ideal",
        f"{calls:.0f}/s",
        f"{ideal:.0f}/s",
        calls / ideal,
        0.7,
        style="{:.0%}",
    )
