"""Records the fixtures of a release. Run it once, with that release installed: python record.py FOLDER"""

import json
import lzma
import sys
import tempfile
import warnings
from pathlib import Path

from scenarios import SCENARIOS, asked, summary


def record(folder):
    expected = {}
    for name, play in SCENARIOS.items():
        asked.clear()
        whole = play(concurrency=1)
        expected[name] = {"calls": len(asked), "matches": summary(whole)}
        with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            out = Path(scratch, "run.db")
            half = play(out=out, concurrency=2, max_calls=len(asked) * 3 // 5)
            assert not half.complete
            expected[name]["stored_calls"] = len(half.calls)
            (folder / f"{name}.db.xz").write_bytes(lzma.compress(out.read_bytes()))
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
