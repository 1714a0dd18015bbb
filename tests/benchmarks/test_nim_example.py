"""The example of a user's game, run as its reader would run it."""

import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from examples import nim
from ipd_benchmarks import load_run
from tests.benchmarks.browser import reading

browser = reading.browser


@pytest.mark.integration
def test_nim_is_trained_on_played_on_two_workers_and_reported(browser, tmp_path):
    script = Path(nim.__file__)
    assert len(script.read_text("utf-8").splitlines()) < 70
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)

    results = load_run(tmp_path / "nim.db")
    assert (len(results.matches), len(results.calls) > 0) == (30, True)
    assert results.standings["player"][0] == "ppo"
    assert not results.standings[["forfeits", "fallback_moves"]].to_numpy().any()

    page = browser.new_page(offline=True)
    page.goto((tmp_path / "nim.html").as_uri())
    reading.pick_match(page, "scripted", "against ppo")
    expect(page.locator("#viewer")).to_contain_text("Stones left: 10.")
    page.click("#next")
    expect(page.locator("#round-name")).to_contain_text("Move 2 of")
