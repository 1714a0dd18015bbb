"""`ipd demo` as a whole process, with its model on disk, against that of the first release."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping

from ipd_benchmarks import load_run
from ipd_llm_policies.hosting import DEMO_MODEL
from speed.measuring import Row, python
from speed.release import RELEASE, released_code

_DEMO = [sys.executable, "-c", "from ipd_benchmarks._cli import main; main()", "demo", "--out", "."]


def rows() -> Iterator[Row]:
    # Neither should pay for the download, or for the first reading of torch from disk.
    python(f"from ipd_llm_policies import LLMPolicy; LLMPolicy('local:{DEMO_MODEL}').load()")
    with released_code() as variables:
        released, released_calls = _demo(variables)
    ours, calls = _demo()
    if not 0 < released_calls <= calls:
        raise RuntimeError(f"the model made {calls} moves, and {released_calls} in the release's demo")
    times = f"{ours:.1f} s", f"{released:.1f} s"
    yield Row(f"ipd demo, against {RELEASE}", *times, ours / released, 0.25, True, "{:.2f}×")


def _demo(variables: Mapping[str, str] | None = None) -> tuple[float, int]:
    """Its seconds, and how many calls its model answered."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(_DEMO, cwd=folder, env=variables, check=True, capture_output=True)
        return time.perf_counter() - started, len(load_run(folder).calls)
