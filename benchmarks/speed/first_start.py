"""From `git clone` to the demo's report, with empty caches: python benchmarks/speed/first_start.py COMMIT...

It downloads everything for each commit, so it is not part of `make bench`. It needs nothing installed.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_CACHES = ("PIP_CACHE_DIR", "UV_CACHE_DIR", "HF_HOME", "HF_HUB_CACHE")


def seconds_to_report(commit: str) -> float:
    checkout = Path(__file__).resolve().parents[2]
    revision = subprocess.check_output(["git", "rev-parse", commit], cwd=checkout, text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, "clone")
        environment = os.environ | {name: str(Path(folder, name)) for name in _CACHES}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        started = time.perf_counter()
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", checkout, clone], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
        subprocess.run(["make", "demo"], cwd=clone, env=environment, check=True, stdout=sys.stderr)
        seconds = time.perf_counter() - started
        (report,) = clone.glob("runs/*/report.html")
        if "SmolLM2" not in report.read_text(encoding="utf-8"):
            sys.exit(f"error: the model did not play in the demo of {commit}")
        size = sum(file.lstat().st_size for file in (clone / ".venv").rglob("*"))
    print(f"{commit}: {seconds:.0f} s to the report, and {size / 1e9:.1f} GB in .venv", flush=True)
    return seconds


if __name__ == "__main__":
    first, *others = [seconds_to_report(commit) for commit in sys.argv[1:] or ["HEAD"]]
    for commit, seconds in zip(sys.argv[2:], others, strict=True):
        print(f"{commit} takes {seconds / first:.2f} of the time of {sys.argv[1]}")
