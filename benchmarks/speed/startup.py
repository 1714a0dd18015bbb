"""Start-up as whole processes, against `import pettingzoo`."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from speed.measuring import Row, fastest, python


def rows() -> Iterator[Row]:
    command = [Path(sys.executable).with_name("ipd"), "--help"]
    peer, package, help_page = fastest(
        partial(python, "import pettingzoo"),
        partial(python, "import ipd_env"),
        partial(subprocess.run, command, check=True, capture_output=True),
        repeats=15,
    )
    for work, seconds, target in (("import ipd_env", package, 1.5), ("ipd --help", help_page, 2)):
        times = f"{seconds * 1000:.0f} ms", f"{peer * 1000:.0f} ms"
        yield Row(f"{work}, against import pettingzoo", *times, seconds / peer, target, True, "{:.2f}×")
