"""The code in the docs and the examples runs, and the docs' links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.llm_policies.servers import FakeServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*? -->\s*)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name(path):
    return str(path.relative_to(ROOT))


def runnable(page):
    return [code for skipped, code in BLOCK.findall(page.read_text("utf-8")) if not skipped]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=name)
def test_code_in_the_docs_runs(page):
    namespace = {"__name__": "page"}
    for code in runnable(page):
        exec(compile(code, name(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.filterwarnings("ignore:the run is unfinished")
@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("train_and_rank", r"\d+ +agent +\d+\.\d"),
        ("evaluate_model", "Stopped after 5 calls.\nFinished with 12 calls"),
        ("your_own_game", r"(?s)STAG.*wary\.strategy.*stag_hunt\.html"),
        ("self_play", r"\d"),
    ],
)
def test_examples_run(example, printed, monkeypatch, capsys):
    with FakeServer() as server:
        monkeypatch.setattr(sys, "argv", [example, server.spec()])
        runpy.run_path(str(ROOT / "examples" / f"{example}.py"), run_name="__main__")
    assert re.search(printed, capsys.readouterr().out)
