"""Putting the page together, and the same figures for use in Python."""

import base64
import copy
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import plotly.graph_objects as go

import ipd_env
from ipd_benchmarks._authoring.factor_findings import factor_findings, varies_models
from ipd_benchmarks._records.findings import Chart
from ipd_benchmarks._report import charts
from ipd_benchmarks._report.answer import answer, cautions, split_note
from ipd_benchmarks._report.arm_cards import (
    behaviour_cards,
    frequency_cards,
    head_to_head_cards,
    prediction_cards,
    regret_cards,
)
from ipd_benchmarks._report.cards import Card, cost_cards, finding_cards, standings_card, sweep_card
from ipd_benchmarks._report.destination import report_path
from ipd_benchmarks._report.evolution_cards import evolution_cards
from ipd_benchmarks._report.games import game_cards
from ipd_benchmarks._report.leaderboard import Leaderboard
from ipd_benchmarks._report.method import method_cards
from ipd_benchmarks._report.model_settings import model_cards, model_cautions, usages
from ipd_benchmarks._report.plotly_script import plotly_script
from ipd_benchmarks._report.population_cards import population_cards
from ipd_benchmarks._report.viewer import Viewer, build_viewer, compact_json
from ipd_benchmarks._report.wording import arm_title, counted, direction, heading
from ipd_benchmarks._results.results import Results, load_run
from ipd_benchmarks._store.database import store_path
from ipd_benchmarks._suites.findings import is_scored
from ipd_env.support import printable, replacing

Run = Results | str | os.PathLike[str]

# Arms are analysed one by one, up to these totals.
MAX_ARMS, _MAX_ENTRANTS = 24, 600
# The last one starts the viewer, with the parts that those before it define.
_SCRIPTS = ("page.js", "course.js", "turns.js", "lattice.js", "viewer.js")
_JUDGED_MOVES = 200_000
_OPEN_FINDINGS, _LONG_TABLE = 3, 20


@dataclass(frozen=True)
class Section:
    """`panels` holds one list of cards, or one for each arm if `by_arm`."""

    key: str
    title: str
    panels: list[list[Card]]
    by_arm: bool = False


def write_report(run: Run | Sequence[Run], out: str | os.PathLike[str] | None = None) -> Path:
    """Write a run, or a stored run, as one HTML file that needs no network, and give its path.

    By default the file goes beside a stored run, and otherwise to report.html. Only a report is replaced.
    A list of scored runs makes a leaderboard, by default in leaderboard.html.
    """
    given = [run] if isinstance(run, Results | str | os.PathLike) else list(run)
    if not given:
        raise ipd_env.InputError("give one run or more to report")
    if len(given) > 1:
        path = report_path(None, out, "leaderboard.html")
    else:
        path = report_path(None if isinstance(given[0], Results) else store_path(given[0]), out)
    runs = list(map(_opened, given))
    is_board = len(runs) > 1 or is_scored(runs[0])
    page = _leaderboard(Leaderboard(runs)) if is_board else _render(runs[0])
    with replacing(path) as file:
        file.write(page.encode())
    return path


def figures(run: Run) -> dict[str, go.Figure]:
    """The report's charts by name, as Plotly figures. For those of one arm, pass `results.arm(name)`."""
    results = _opened(run)
    cards = _headline_cards(results)
    if len(results.arms) == 1 and len(results._records):
        chart = Chart("bar", "player", "mean_score", low="ci_low", high="ci_high")
        figure = charts.chart_of(results.standings, chart, f"Mean score ({direction(results.rules)})")
        cards += [Card("scores", "Standings", figure=figure), *head_to_head_cards(results)]
        cards += [*behaviour_cards(results), *evolution_cards(results)]
    drawn: dict[str, go.Figure] = {}
    for card in cards:
        if card.figure is not None:
            drawn.setdefault(card.key, card.figure)
    return drawn


def _opened(run: Run) -> Results:
    """A sweep of model options is about their effects, so those lead its report as a study's findings do."""
    results = run if isinstance(run, Results) else load_run(run)
    if results.info.kind == "sweep" and varies_models(results):
        results = copy.copy(results)
        results.findings = factor_findings(results)
    return results


def _headline_cards(results: Results) -> list[Card]:
    cards = list(finding_cards(results.findings))
    if cards:
        cards[0] = replace(cards[0], note=split_note(cards[0].note)[1])
    if results._history:
        return list(population_cards(results._history, cards[0] if cards else None))
    conditions = [sweep_card(results)] if len(results.arms) > 1 and len(results._records) else []
    if results.info.kind != "sweep":
        return cards or conditions
    return [*cards, *conditions] if cards else [*conditions, *finding_cards(factor_findings(results))]


def _analysed_arms(results: Results) -> tuple[list[str], int]:
    """The arms that get the full analysis, and how many with matches don't."""
    if len(results.arms) < 2:
        return list(results.arms) if len(results._records) else [], 0
    if results.standings.empty:
        return [], 0
    entrants = results.standings.groupby("arm", sort=False).size()
    if results.info.kind == "team_league":  # its last round is its result
        entrants = entrants.iloc[::-1]
    count = max(1, min(MAX_ARMS, int((entrants.cumsum() <= _MAX_ENTRANTS).sum())))
    return entrants.index[:count].tolist(), len(entrants) - count


def _sections(results: Results, names: list[str]) -> list[Section]:
    arms = [results.arm(name) for name in names]

    def by_arm(key: str, title: str, *makers: Callable[[Results], Iterable[Card]]) -> Section:
        return Section(key, title, [[card for make in makers for card in make(arm)] for arm in arms], True)

    findings = [
        replace(card, folded=place > 0 and (place > _OPEN_FINDINGS or _is_long_table(card)))
        for place, card in enumerate(_headline_cards(results))
    ]
    judged = partial(regret_cards, move_budget=_JUDGED_MOVES // max(1, len(arms)))
    sections = [
        Section("result", "Result", [findings[:1]]),
        Section("lattice", "Lattice", [[card for card in findings if card.lattice]]),
        by_arm("standings", "Standings", lambda arm: [standings_card(arm)]),
        Section("findings", "More findings", [[card for card in findings[1:] if not card.lattice]]),
        by_arm("game", "The game", game_cards),
        by_arm("head-to-head", "Head to head", head_to_head_cards),
        by_arm("behaviour", "Behaviour", behaviour_cards, prediction_cards, frequency_cards, judged),
    ]
    if not results._history:  # what did happen needs no forecast beside it
        sections.append(by_arm("evolution", "Evolution", evolution_cards))
    return [section for section in sections if any(section.panels)]


def _is_long_table(card: Card) -> bool:
    return card.figure is None and card.table is not None and len(card.table.rows) > _LONG_TABLE


def _render(results: Results) -> str:
    names, skipped = _analysed_arms(results)
    viewer = build_viewer(results, names)
    used = usages(results.calls)
    closing = [
        Section("costs", "Costs", [cost_cards(results)]),
        Section("method", "Method", [method_cards(results, model_cards(used))]),
    ]
    headline, detail = answer(results)
    return _page(
        ("page.css",),
        kind="Imported log" if results.info.kind == "import" else heading(results.info.kind),
        headline=headline,
        detail=detail,
        facts=_facts(results),
        cautions=[*cautions(results), *model_cautions(used)],
        arms=[(arm_title(name, results.arms[name]), str(results.arms[name].rules)) for name in names],
        several_arms=len(results.arms) > 1,
        skipped_arms=skipped,
        sections=_sections(results, names),
        closing=[section for section in closing if any(section.panels)],
        viewer=viewer,
    )


def _leaderboard(board: Leaderboard) -> str:
    headline, detail = board.answer()
    return _page(
        ("page.css", "leaderboard.css"),
        kind=board.kind,
        headline=headline,
        detail=detail,
        facts=board.facts(),
        cautions=list(board.cautions()),
        arms=[],
        several_arms=False,
        sections=[Section(key, title, [cards]) for key, title, cards in board.sections() if cards],
        closing=[],
        viewer=Viewer({"arms": [], "matches": [], "questions": []}, "", "", []),
    )


def _page(styles: Sequence[str], **content: Any) -> str:
    assets = files(__package__) / "assets"
    scripts = [plotly_script(), *((assets / name).read_text("utf-8") for name in _SCRIPTS)]
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
    )
    environment.filters |= {"json": compact_json, "figure": lambda figure: json.loads(figure.to_json())}
    return environment.from_string((assets / "page.html.jinja").read_text("utf-8")).render(
        **content,
        chart_template=charts.TEMPLATE,
        style="".join((assets / name).read_text("utf-8") for name in styles),
        scripts=scripts,
        # The page may run these scripts and no others, whatever a run holds.
        script_hashes=[base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in scripts],
        version=ipd_env.__version__,
    )


def _as_text(value: Any) -> Any:
    return printable(value, keep="\n\t") if type(value) is str else value


def _facts(results: Results) -> list[str]:
    rules = {str(arm.rules) for arm in results.arms.values()}
    games = dict.fromkeys(arm.rules.definition.title for arm in results.arms.values())
    counts = {
        "player": len({name for arm in results.arms.values() for name in arm.players} - set(results.panel)),
        "condition": len(results.arms) if len(results.arms) > 1 else 0,
        "match": len(results._records),
        "model call": len(results.calls),
    }
    sizes = [counted(n, noun) for noun, n in counts.items() if n]
    if results.panel:
        sizes[0] += f" against a panel of {len(results.panel):,}"
    return [*(rules if len(rules) == 1 else games), *sizes]
