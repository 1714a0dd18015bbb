"""The report of a 100,000-match run: its size, and how long it takes to write and to open in Chromium."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import sync_playwright

import ipd_benchmarks
from speed.measuring import Row

# Few players with many repetitions, and many players with few.
FIELDS = {
    "12 players": (["classics"], 1_516),
    "250 players": (
        [f"memory_one(cc={1 - n / 500}, cd={n % 10 / 10}, dd={n % 7 / 7})" for n in range(250)],
        4,
    ),
}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
_DRAWN = (
    "document.querySelector('#head-to-head .heatmaplayer image') && document.querySelector('#moves .name')"
)


def seconds_to_open(path: Path) -> float:
    """From navigation until the viewer works and the first chart is drawn: the slowest of three new pages."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_OFFLINE)
        for _ in range(3):
            page = browser.new_page()
            started = time.perf_counter()
            page.goto(f"{path.as_uri()}#head-to-head")
            page.wait_for_function(f"() => {_DRAWN}")
            times.append(time.perf_counter() - started)
            page.close()
    return max(times)


def rows() -> Iterator[Row]:
    for name, (players, repetitions) in FIELDS.items():
        results = ipd_benchmarks.tournament(
            players, repetitions=repetitions, rounds=200, noise=0.05, progress=False
        )
        work = f"Report of {len(results.matches):,} matches, {name}"
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            path = ipd_benchmarks.write_report(results, folder)
            written = f"written in {time.perf_counter() - started:.1f} s"
            yield Row(f"{work}: size", written, "", path.stat().st_size / 1e6, 15, True, "{:.1f} MB")
            yield Row(f"{work}: opening", "", "", seconds_to_open(path), 3, True, "{:.1f} s")


if __name__ == "__main__":
    for row in rows():
        print(f"{row.work:<52} {row.style.format(row.figure):>8}  {row.ours}")
