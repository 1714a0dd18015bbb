"""Runs that a release left half finished open, and resume to the matches that it would have played."""

import json
import lzma
from pathlib import Path

import pytest

from ipd_benchmarks import load_run
from tests.benchmarks.released.scenarios import SCENARIOS, asked, summary

FIXTURES = Path(__file__).with_name("released") / "0.1.0"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())


# A function's fingerprint in those runs depends on the version of Python.
@pytest.mark.filterwarnings("ignore:.*may have changed")
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_half_finished_run_resumes_with_no_call_repeated(name, tmp_path):
    expected, out = EXPECTED[name], tmp_path / "run.db"
    out.write_bytes(lzma.decompress((FIXTURES / f"{name}.db.xz").read_bytes()))
    stored = load_run(out)
    assert not stored.complete
    assert len(stored.calls) == expected["stored_calls"] > 0
    assert set(summary(stored)) <= set(expected["matches"])

    asked.clear()
    resumed = SCENARIOS[name](out=out)
    assert resumed.complete
    assert len(asked) == expected["calls"] - expected["stored_calls"] > 0
    assert summary(resumed) == summary(load_run(out)) == expected["matches"]
