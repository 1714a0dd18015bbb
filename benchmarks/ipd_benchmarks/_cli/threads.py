"""How torch's threads wait for work. It has to be chosen before torch is imported."""

import os
from pathlib import Path

_LOAD = Path("/proc/loadavg")
# About as long as the gap between two operations of a model.
_BRIEF_SPIN = "10000"


def choose_wait_policy() -> None:
    """Threads that spin make a model ten times slower on a busy computer. Sleepers are slow to wake."""
    if "OMP_WAIT_POLICY" in os.environ:
        return
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    if _has_spare_cores():
        os.environ.setdefault("GOMP_SPINCOUNT", _BRIEF_SPIN)


def _has_spare_cores() -> bool:
    """Whether every thread that can run now has a core. Only Linux tells, and only there is it of use."""
    try:
        runnable = int(_LOAD.read_text().split()[3].partition("/")[0])
    except (OSError, IndexError, ValueError):
        return False
    return runnable <= (os.cpu_count() or 1)
