"""Runs that a release left half finished open, and resume to the matches that it would have played."""

import json
import lzma
from functools import reduce
from pathlib import Path

import pytest

import ipd_env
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
    assert [versions["ipd-env"] for versions in resumed.info.versions] == ["0.1.0", ipd_env.__version__]


def test_a_released_run_learns_why_its_matches_ended_and_is_changed_only_by_resuming(tmp_path):
    out, released = tmp_path / "run.db", lzma.decompress((FIXTURES / "tictactoe.db.xz").read_bytes())
    out.write_bytes(released)

    def check(run):
        for match in map(run.match, range(len(run.matches))):
            game = match.rules.turns
            assert match.ended_by == reduce(game.step, match.actions, game.first_state()).ended_by
        return set(run.matches["ended_by"])

    assert check(load_run(out)) == {"forfeit"}
    assert out.read_bytes() == released
    SCENARIOS["tictactoe"](out=out)
    assert check(load_run(out)) == {"result", "forfeit"}
