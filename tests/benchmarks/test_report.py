"""Reports, read in a real browser."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import ipd_benchmarks
from ipd_benchmarks import Chart, Finding, figures, run_study, sweep, tournament, write_report
from ipd_env import Decision, InputError, TurnGame
from ipd_env._games import registry
from ipd_llm_policies import LLMPolicy
from tests.llm_policies.servers import FakeServer

OFFLINE = [
    *("--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--disable-quic", "--disable-gpu"),
]
MARKUP = "</script><b id=bold>=1+1</b><!--"
PHONE = {"width": 375, "height": 700}
# Other tests share the processor.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's report, and fails on any console error or any request for something else."""

    @contextmanager
    def open_report(results, viewport=None):
        address, problems = write_report(results, tmp_path).as_uri(), []
        page = browser.new_page(viewport=viewport, offline=True)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address)
        yield page
        page.close()
        assert problems == []

    return open_report


def draw_every_chart(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for chart in page.locator(".chart:visible").all():
        chart.evaluate("chart => chart.scrollIntoView()")
        expect(chart.locator(".main-svg").first).to_be_attached()


def pick_match(page, player, opponent):
    page.select_option("#player", label=player)
    page.select_option(
        "#match", page.locator("#match option", has_text=opponent).first.get_attribute("value")
    )


def marked(page, kind):
    """The rounds, by seat, that carry this mark in the match's chart."""
    page.locator("#course").scroll_into_view_if_needed()
    expect(page.locator("#course .main-svg").first).to_be_attached()
    return page.evaluate(
        "kind => course.data.filter(trace => trace.name === kind).map(trace => trace.x)", kind
    )


def text_of(results, tmp_path):
    """The report without its scripts and tags."""
    page = write_report(results, tmp_path).read_text("utf-8").partition('<script id="run"')[0]
    return " ".join(
        re.sub(r"<script.*?</script>|<[^>]+>", " ", page, flags=re.DOTALL).replace("&#39;", "'").split()
    )


def test_a_reader_picks_a_match_steps_to_a_round_and_finds_its_reasoning(opened):
    def thinker(messages):
        return f"<think>my prompt has {len(messages[-1]['content'])} characters</think>COOPERATE"

    players = {"thinker": LLMPolicy(thinker), "grim": "grim", "always_defect": "always_defect"}
    results = tournament(players, preset="prison_twist", rounds=4, chat_turns=1, repetitions=1)
    calls = results.calls.query("round == 3 and (player_a == 'always_defect' or player_b == 'always_defect')")
    prompt = calls["prompt"].item()[-1]["content"]
    with opened(results) as page:
        pick_match(page, "thinker", "always_defect")
        expect(page.locator("#chat")).to_contain_text("COOPERATE")
        page.click("#next")
        page.click("#next")
        expect(page.locator("#round-name")).to_have_text("Round 3 of 4")
        expect(page.locator("#moves .reasoning")).to_have_text(f"my prompt has {len(prompt)} characters")
        page.click("#moves summary:text('Prompt')")
        assert page.locator("#moves details[open] pre").last.text_content() == prompt

        page.reload()
        expect(page.locator("#moves .reasoning")).to_have_text(f"my prompt has {len(prompt)} characters")
        page.locator("#round").fill("5")
        expect(page.locator("#moves")).to_contain_text("The settlement takes 12 to −18")
        assert [steps[0] for steps in marked(page, "settlement")] == [4, 4]
        draw_every_chart(page)


def test_slips_blunders_and_fallbacks_are_marked_where_they_happened(opened):
    players = {
        "mute": LLMPolicy(lambda messages: "", reasks=0),
        "always_defect": "always_defect",
        "grim": "grim",
    }
    results = tournament(players, rounds=30, noise=0.05, repetitions=1)
    with opened(results) as page:
        pick_match(page, "mute", "grim")
        match = results.match(int(page.input_value("#match")))
        pairs = list(enumerate(zip(match.actions, match.intended, strict=True), start=1))
        slips = [[round for round, (did, meant) in pairs if did[seat] != meant[seat]] for seat in (0, 1)]
        assert any(slips)
        assert marked(page, "slip") == slips
        assert marked(page, "fallback")[match.players.index("mute")] == list(range(1, 31))
        expect(page.locator("#standings tr", has_text="mute")).to_contain_text(
            re.compile("60 fallback moves.*100%")
        )
        pick_match(page, "always_defect", "grim")
        expect(page.locator("#moves .flag", has_text="blunder")).to_have_count(1)
        assert [1] in marked(page, "blunder")


def test_a_time_out_is_not_shown_as_a_move_that_was_paid_for(opened):
    log = pd.DataFrame({"round": [1, 2, 3], "player1": "a", "player2": "b", "move1": "C", "move2": [*"C-D"]})
    points = {"points1": [3, 2, 0], "points2": [3, -1, 5]}
    with opened(ipd_benchmarks.import_log(log.assign(**points), missing=["-"])) as page:
        expect(page.locator("body")).to_contain_text("When b timed out in the log, no move was made.")
        expect(page.locator("#outcome")).to_contain_text("the log paid 2 and −1 in all")
        assert marked(page, "fallback") == [[], [2]]
        expect(page.locator("#course")).not_to_contain_text("null")
        page.click("#next")
        expect(page.locator("#moves .seat-1")).to_have_text("b□ time-out It made no move.")
        page.click("#next")
        expect(page.locator("#moves .seat-1")).to_contain_text("5 this round, 8 so far")
    with opened(ipd_benchmarks.import_log(log, missing=["-"], missing_as="D")) as page:
        page.click("#next")
        expect(page.locator("#moves .seat-1")).to_contain_text("5 this round, 8 so far□ time-out")


def test_a_cell_of_the_heat_map_opens_its_boards(opened):
    results = tournament(["minimax", "first_free_cell", "random"], "tictactoe", 2)
    best, _, worst = results.standings["player"]
    with opened(results) as page:
        page.locator("#head-to-head").scroll_into_view_if_needed()
        cells = page.locator("#head-to-head .nsewdrag").first
        cells.click(position={"x": 20, "y": cells.bounding_box()["height"] - 20}, force=True)
        expect(page.locator("#player option:checked")).to_have_text(worst)
        match = results.match(int(page.input_value("#match")))
        assert set(match.players) == {best, worst}
        final = [""] * 9
        for round, moves in enumerate(match.actions):
            final[moves[round % 2]] = "XO"[round % 2]
        assert page.locator(".board").last.locator("span").all_text_contents() == final


def test_a_forfeit_is_told_from_a_defeat(opened):
    players = {"stubborn": lambda view: 0 if view.round % 2 == view.seat else 9, "first": "first_free_cell"}
    with opened(tournament(players, "tictactoe", 2)) as page:
        expect(page.locator("#standings .flag")).to_have_text("2 forfeits")
        pick_match(page, "stubborn", "first")
        expect(page.locator("#outcome")).to_contain_text("first won by forfeit")
        expect(page.locator("#moves")).not_to_contain_text("forfeit")
        page.locator("#boards button").last.click()
        expect(page.locator("#moves > div", has_text="stubborn")).to_contain_text("That cell was taken")


def lowest(view):
    return view.legal_actions[0]


def highest(view):
    return view.legal_actions[-1]


def test_each_seat_has_its_own_moves_and_payoffs_in_the_largest_table(opened):
    payoffs = [[(100 * row + column, -column) for column in range(31)] for row in range(32)]
    actions = [[f"offer {n}" for n in range(31)] + [MARKUP], [f"ask {n}" for n in range(31)]]
    players = {"low": lowest, "high": highest}
    results = tournament(players, "matrix", 2, payoffs=payoffs, actions=actions, rounds=8, noise=0.3)
    row = results.matches.index[results.matches["player_a"] == "high"][0]
    match = results.match(row)
    slipped = next(round for round, moves in enumerate(match.actions) if moves[0] != 31)
    with opened(results, PHONE) as page:
        assert page.locator("#game th").all_text_contents() == ["", *actions[1]]
        assert page.locator("#game tr").last.locator("td").all_text_contents()[:3] == [
            MARKUP,
            "3100, 0",
            "3101, −1",
        ]
        page.evaluate(f"location.hash = 'match={row}&round={slipped + 1}'")
        first, second = match.actions[slipped]
        expect(page.locator("#moves .seat-0")).to_contain_text(
            f"offer {first}: {100 * first + second:,} this round"
        )
        expect(page.locator("#moves .seat-0")).to_contain_text(f"It meant to play {MARKUP}")
        expect(page.locator("#moves .seat-1")).to_contain_text(f"Plays ask {second}")
        expect(page.locator("#key .moves").last).to_contain_text(f"ask {second}")
        expect(page.locator("#course .main-svg").first).to_be_attached()
        totals = page.evaluate(
            "course.data.filter(trace => trace.mode === 'lines').map(trace => trace.y.at(-1))"
        )
        assert tuple(totals) == match.raw_scores
        assert page.locator("#bold").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize("game", ["battle_of_the_sexes", "stag_hunt", "rpsls"])
def test_a_table_that_is_no_dilemma_is_not_explained_as_one(tmp_path, game):
    text = text_of(tournament([lowest, highest], game, 2, rounds=3), tmp_path)
    assert "A cell is what a round pays" in text
    assert not re.search("dilemma|cooperat|defect|betray", text, re.IGNORECASE)


class Climb(TurnGame):
    """Whoever reaches the fifth step wins, and a small step earns another turn."""

    name, title, moves, max_turns = "climb", "Climb", ("small", "big", "leap"), 5

    def start(self):
        return 0, None

    def legal(self, position, seat):
        return [0, 1]

    def after(self, position, seat, move):
        return position[0] + move + 1, (seat, move)

    def next_seat(self, position, seat):
        return seat if position[1][1] == 0 else 1 - seat

    def result(self, position, seat):
        if position[0] >= 5:
            return (-1, 1) if position[1][0] else (1, -1)
        return None

    def features(self, position, seat):
        return [position[0] / 6]

    def describe(self, position):
        return f"Step {position[0]} {MARKUP}"

    def explain(self):
        return f"Climb five steps. {MARKUP}"


def test_a_users_game_is_told_in_its_own_words(opened):
    results = tournament({"small": lowest, "big": highest, "leaper": lambda view: 2}, Climb, 2)
    matches = results.matches
    played, forfeited = (
        matches.query(f"player_a == 'big' and player_b == '{b}'").index[0] for b in ("small", "leaper")
    )
    with opened(results, PHONE) as page:
        expect(page.locator("#game")).to_contain_text(f"Climb five steps. {MARKUP}")
        page.evaluate(f"location.hash = 'match={played}&round=3'")
        expect(page.locator("#position pre")).to_have_text([f"Step 3 {MARKUP}", f"Step 4 {MARKUP}"])
        expect(page.locator("#boards .turn.seat-1")).to_have_text(["small"] * 3)
        expect(page.locator("#moves .seat-0 p").first).to_have_text("Waits")
        expect(page.locator("#outcome")).to_contain_text("small won. ")
        page.evaluate(f"location.hash = 'match={forfeited}&round=2'")
        expect(page.locator("#outcome")).to_contain_text("big won by forfeit")
        expect(page.locator("#moves .seat-1")).to_contain_text("forfeit That move was not allowed")
        assert page.locator("#bold, .board").count() == 0


def test_a_game_that_cannot_be_replayed_still_shows_its_moves(opened, monkeypatch):
    results = tournament({"small": lowest, "big": highest}, Climb, 2)
    monkeypatch.setattr(Climb, "describe", lambda self, position: 1 / 0)
    with opened(results) as page:
        expect(page.locator("#key")).to_contain_text("The positions of this match can't be shown")
        match = results.match(int(page.input_value("#match")))
        expect(page.locator("#boards .turn")).to_have_text([Climb.moves[min(both)] for both in match.actions])


def test_a_stored_run_of_a_users_game_gets_its_positions_once_the_game_is_named(ipd, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_by_id", dict(registry._by_id))
    source = "from tests.benchmarks.test_report import Climb\nclass Ladder(Climb): name = 'ladder'"
    (tmp_path / "ladder_game.py").write_text(source)
    tournament([lowest, highest], type("Ladder", (Climb,), {"name": "ladder"}), 2, out="run.db")
    ipd("report", "run.db")
    page = (tmp_path / "run.html").read_text("utf-8")
    assert "ladder-v0 was not registered" in page and "Step 2" not in page
    ipd("report", "run.db", "--game", "python:ladder_game:Ladder")
    assert "Step 2" in (tmp_path / "run.html").read_text("utf-8")


class Talker:
    def speak(self, view):
        return MARKUP

    def act(self, view):
        return Decision(min(view.round, 1), reasoning=f"{MARKUP} \x1b]0;title\x07 \ud83d")


def test_whatever_players_write_stays_text(opened):
    name = f"{MARKUP} %{{x}} $a$ \x1b[31m"
    reply = f"<think>{MARKUP} \x1b]0;title\x07 \ud83d</think>{MARKUP}\nDEFECT"
    players = {name: LLMPolicy(lambda messages: reply), "<i>grim</i>": Talker()}
    results = sweep(players, {"noise": [0, 0.1]}, rounds=2, chat_turns=1, repetitions=2, self_play=True)
    with opened(results) as page:
        draw_every_chart(page)
        for place in ("#standings", "#chat", "#moves .reasoning", "#costs", "#method"):
            expect(page.locator(place).first).to_contain_text(MARKUP)
        expect(page.locator("#moves")).to_contain_text(r"\x1b]0;title\x07 \ud83d")
        expect(page.locator("#evolution .legend").first).to_contain_text("<i>grim</i>")
        expect(page.locator("#result .legend")).to_contain_text(r"%{x} $a$ \x1b[31m")
        assert page.locator("#bold, i").count() == 0
        assert "\x1b" not in page.text_content("main")


@pytest.mark.parametrize("study", ["prison_twist", "team_league", "framing", "trust_arena", "persuasion"])
def test_each_study_opens_on_its_headline_and_fits_a_phone(opened, study):
    results = run_study(study, quick=True)
    headline = next(iter(results.findings.values()))
    with opened(results, PHONE) as page:
        assert headline.note.startswith(page.text_content("h1"))
        expect(page.locator("h2").first).to_have_text(headline.title)
        expect(page.locator("#result .main-svg").first).to_be_visible()
        picker = page.locator("#matches [data-arm-picker]")
        last = picker.locator("option").count() - 1
        picker.select_option(index=last)
        expect(page.locator(f"#standings [data-arm='{last}']")).to_be_visible()
        expect(page.locator("#moves .name")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_run_without_matches_shows_its_paid_replies_and_says_that_it_is_unfinished(opened):
    with pytest.warns(ipd_benchmarks.UnfinishedRunWarning):
        results = tournament([LLMPolicy(lambda messages: "DEFECT"), "grim"], repetitions=1, max_calls=2)
    with opened(results) as page:
        expect(page.locator(".opening")).to_contain_text("This run is unfinished")
        expect(page.locator("#question option")).to_have_count(2)
        expect(page.locator("#answer pre").first).to_have_text("DEFECT")


@pytest.mark.parametrize(
    ("players", "options", "sentence"),
    [
        (
            ["always_cooperate", "always_defect"],
            {"payoffs": "prison"},
            "always_defect came first of 2 players. It finished with a mean score of 0 (lower is better)",
        ),
        (["tit_for_tat", "grim"], {}, "grim and tit_for_tat share first place."),
        (["random", "random"], {"seed": 1}, "but can't be told apart from random"),
        (["random", "always_defect"], {"repetitions": 1}, "on too few matches to be sure"),
        (["grim", "always_defect"], {"noise": 1e-9}, "but can't be told apart from grim"),
        (["grim", "always_defect"], {"repetitions": 1}, "is 5.00 (exactly)"),
        (["grim", "random"], {"repetitions": 1}, "no spread from which to work out an interval"),
        (["grim", "random"], {"repetitions": 3}, "With only 3 repetitions the intervals are rough"),
        (["grim", "random", "joss"], {"repetitions": 1}, "Some players met only once"),
        (["random"], {"self_play": True}, "random played only itself."),
        (["random", "markov"], {"game": "rps", "objective": "win"}, "Ranked by wins minus losses"),
        (["random", "grim"], {"keep_moves": False}, "without keeping their moves"),
        (["random", "grim"], {"noise": 0.1}, "These are intended moves"),
        ([LLMPolicy(lambda messages: "C"), "grim"], {}, "came from a Python function"),
    ],
)
def test_the_report_says_what_a_reader_must_know(tmp_path, players, options, sentence):
    assert sentence in text_of(tournament(players, rounds=5, **options), tmp_path)


def test_a_sweep_keeps_its_settings_apart_and_says_when_its_leads_are_in_doubt(tmp_path):
    text = text_of(sweep(["random"] * 2, {"noise": [0.001, 0.004, 0.2]}, rounds=3, repetitions=2), tmp_path)
    assert re.search(r"0\.001 1 random.* 0\.004 1 random", text)
    assert re.search("In [23] of 3 conditions the top two can't be told apart", text)


def test_a_function_is_flagged_also_in_a_study(tmp_path):
    results = run_study(
        "trust_arena", {"double": LLMPolicy(lambda messages: "C"), "grim": "grim"}, quick=True
    )
    assert "Replies for double came from a Python function" in text_of(results, tmp_path)


def test_a_large_run_is_sampled_and_says_how(tmp_path):
    results = tournament(["random", "grim", "tit_for_tat"], rounds=3, repetitions=33_334)
    text = text_of(results, tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page.encode()) < 15e6
    assert "This is a sample: 500 of the run's 100,002 matches" in text
    listed = re.search(r"table of matches: ([\d, ]+)", text)[1]
    held = json.loads(re.search(r'<script id="run"[^>]*>(.*?)</script>', page)[1])["matches"]
    assert listed == ", ".join(map(str, sorted(match["id"] for match in held)))


def test_a_huge_reply_is_cut_and_says_so(tmp_path):
    talker = LLMPolicy(lambda messages: "<think>" + os.urandom(1_000_000).hex() + "</think>DEFECT", reasks=0)
    page = write_report(tournament([talker, "grim"], rounds=3, repetitions=1), tmp_path).read_text("utf-8")
    assert len(page) < 6e6
    assert "characters are left out here" in page


def test_figures_are_available_from_python():
    results = tournament(["always_cooperate", "always_defect", "tit_for_tat"], rounds=10)
    drawn = figures(results)
    assert list(drawn) == ["scores", "head_to_head", "wins", "cooperation", "replicator", "moran"]
    assert list(drawn["head_to_head"].data[0].z[0]) == [None, 14, 50]


@pytest.mark.parametrize(("kind", "axis"), [("bar", "xaxis"), ("line", "yaxis")])
def test_a_huge_interval_does_not_flatten_its_chart(kind, axis):
    results = tournament(["grim", "random"], rounds=2)
    table = pd.DataFrame({"x": [1, 2], "y": [5, 10], "low": [4, -500], "high": [6, 500]})
    results.findings["wide"] = Finding("Wide", table, chart=Chart(kind, "x", "y", low="low", high="high"))
    low, high = figures(results)["wide"].layout[axis].range
    assert -15 < low < 0 and 10 < high < 25


def test_the_command_writes_beside_the_run_and_never_over_it(ipd, tmp_path):
    tournament(["grim", "random"], rounds=3, out=tmp_path / "first.db")
    assert ipd("report", "first.db").out.strip() == str(tmp_path / "first.html")
    assert "no stored run" in ipd("report", "missing.db", code=1).err
    with pytest.raises(InputError, match="file of its own"):
        write_report("first.db", "first.db")


def test_plotly_starts_only_the_kinds_of_chart_that_come_before_ours(opened):
    with opened(tournament(["grim", "random"], rounds=3)) as page:
        kinds = set(page.evaluate("Object.keys(Plotly.PlotSchema.get().traces)"))
        assert {"scatter", "bar", "heatmap"} <= kinds
        assert "scatter3d" not in kinds
        assert "function(root, factory)" not in page.content()


def test_the_settings_that_were_sent_stand_beside_those_asked_for(tmp_path):
    results = tournament([LLMPolicy(lambda messages: "C"), "grim"], rounds=3, repetitions=1)
    asked = {
        "temperature": 1,
        "top_p": 1,
        "max_tokens": 50,
        "thinking": "low",
        "extra_body": {"api_key": "sk-1"},
    }
    sent = {"topP": 1.0, "maxOutputTokens": 50, "api_key": "sk-1"}
    results.calls["settings_asked"] = [{**asked, "seed": seed} for seed in range(3)]
    results.calls["settings"] = [{**sent, "seed": seed} for seed in range(3)]
    results.calls["answered_by"] = ["big-01", "small-02", "big-01"]
    text = text_of(results, tmp_path)
    assert "went without temperature and thinking." in text and "More than one model answered" in text
    assert "big-01 (2 calls), small-02 (1 call)" in text
    assert (
        "api_key=(hidden), maxOutputTokens=50, seed=one for each call, topP=1 temperature, thinking" in text
    )
    assert "sk-1" not in text


@pytest.mark.filterwarnings("ignore:.*is not sent")
def test_a_setting_that_a_provider_drops_is_shown(tmp_path):
    with FakeServer("DEFECT") as server:
        model = LLMPolicy(
            server.model("compatible"), api_key="sk-test-0123456789", thinking="high", max_tokens=9
        )
        results = tournament({"model": model, "grim": "grim"}, rounds=1, repetitions=1)
    assert "Some calls of model went without thinking." in text_of(results, tmp_path)
