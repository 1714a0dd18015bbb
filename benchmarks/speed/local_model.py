"""A local model's moves a second in a stored tournament, against the first release and llama.cpp's server.

Each plays in a process of its own, with the thread settings of its own `ipd` command. Loading is not timed.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ipd_benchmarks._cli.output import note
from ipd_llm_policies.hosting import DEMO_MODEL
from speed.llama_cpp import llama_server
from speed.measuring import Row
from speed.release import RELEASE, released_code

OPPONENTS = ["tit_for_tat", "always_cooperate", "always_defect", "grim", "win_stay_lose_shift", "random"]
ROUNDS = 12
# The server can't score replies, so it writes one, and a grammar keeps that as short as can be.
_SERVED = {"extra_body": {"grammar": 'root ::= "COOPERATE" | "DEFECT"'}, "temperature": 1}
_PLAY = """
import contextlib, json, sys, time
from ipd_benchmarks._cli import main

model, options, opponents, rounds = json.loads(sys.argv.pop())
sys.argv.append("--help")
with contextlib.suppress(SystemExit):
    main()
from ipd_benchmarks import tournament
from ipd_llm_policies import LLMPolicy

policy = LLMPolicy(model, name="model", **options)  # seeds follow the name
policy.load()
tournament(opponents, rounds=1, repetitions=1, progress=False)
started = time.perf_counter()
results = tournament([policy, *opponents], rounds=rounds, repetitions=1, seed=0, out="run.db", progress=False)
seconds = time.perf_counter() - started
print(json.dumps([seconds, len(results.calls), results.matches[["score_a", "score_b"]].values.tolist()]))
"""


class _Play(NamedTuple):
    moves_a_second: float
    scores: list[list[float]]


def rows() -> Iterator[Row]:
    local = f"local:{DEMO_MODEL}"
    with released_code() as variables:
        released = _play(local, {}, variables)
    exact, fast, single = (_play(local, {"fast": mode}) for mode in (False, True, "float32"))
    if exact.scores != released.scores:
        raise RuntimeError("the default mode no longer plays as the release did")
    yield _row(f"Local model, fast=true, against {RELEASE}", fast, released, 3)
    yield _row(f"Local model, fast=float32, against {RELEASE}", single, released, 1)
    yield _row(f"Local model, exact, against {RELEASE}", exact, released, 1)
    if not shutil.which("llama-server"):
        note("llama-server is not on the PATH, so it is left out")
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        llama_server(DEMO_MODEL, len(OPPONENTS), Path(folder)) as url,
    ):
        served = _play(f"compatible:smollm2@{url}", _SERVED)
    yield _row("Local model, fast=true, against llama.cpp's server", fast, served, 1)


def _play(model: str, options: Mapping[str, Any], variables: Mapping[str, str] | None = None) -> _Play:
    command = [sys.executable, "-c", _PLAY, json.dumps([model, options, OPPONENTS, ROUNDS])]
    with tempfile.TemporaryDirectory() as folder:
        printed = subprocess.check_output(command, cwd=folder, env=variables, text=True)
    seconds, calls, scores = json.loads(printed.splitlines()[-1])
    if calls != len(OPPONENTS) * ROUNDS:
        raise RuntimeError(f"{model} made {calls} calls, which is not one for each move")
    return _Play(calls / seconds, scores)


def _row(work: str, ours: _Play, peer: _Play, target: float) -> Row:
    rates = ours.moves_a_second, peer.moves_a_second
    return Row(work, f"{rates[0]:.1f} moves/s", f"{rates[1]:.1f} moves/s", rates[0] / rates[1], target)
