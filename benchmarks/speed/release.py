"""The first release, taken from git history, as a peer for today's code."""

import compileall
import io
import os
import subprocess
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "81695bb"
_ROOTS = (".", "wrappers", "baselines", "llm_policies", "benchmarks")


@contextmanager
def released_code() -> Iterator[dict[str, str]]:
    """Environment variables with which this Python imports the release, beside the same libraries.

    Run it outside the checkout, since Python looks in the current folder first.
    """
    command = ["git", "archive", "--format=zip", RELEASE]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[2])
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        compileall.compile_dir(folder, quiet=2)
        yield {**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(folder, root)) for root in _ROOTS)}
