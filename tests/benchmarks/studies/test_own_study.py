"""A user's study gets all that a shipped one does, and an edit to it is never ignored."""

import itertools
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from ipd_benchmarks import StoreError, UnfinishedRunWarning, load_run, run_study, write_report
from ipd_benchmarks._cli import app
from ipd_benchmarks.authoring import (
    Arm,
    Fixture,
    Interview,
    Question,
    RunStopped,
    Study,
    kept_by,
    paired_effects,
    round_robin,
)
from ipd_env import Identity, InputError, Matchup
from ipd_llm_policies import LLMPolicy

EXAMPLE = Path(__file__).parents[3] / "examples" / "my_study.py"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))


@pytest.fixture
def asked():
    return []


@pytest.fixture
def players(asked):
    def answer(messages):
        asked.append(prompt := messages[-1]["content"])
        return "COOPERATE" if "COOPERATE" in prompt else f"Reply {len(asked)}\nyes"

    return {"model": LLMPolicy(answer), "grim": "grim"}


def study(plan):
    class Mine(Study):
        def plan(self, run, players):
            plan(run, lambda name="a", labels={}, **rules: Arm(name, self.rules(**rules), players, labels))

    return Mine(options={"rounds": 2})


def test_the_command_starts_the_example_and_runs_it():
    assert CliRunner().invoke(app, ["new", "my_study.py"]).exit_code == 0
    assert Path("my_study.py").read_text() == EXAMPLE.read_text()
    command = "run my_study.py --quick -p grim random --set slip_rate=0.3 --set rounds=4 --out a.db"
    assert "The effect of noise" in CliRunner().invoke(app, command.split()).output
    stored = load_run("a.db")
    assert (stored.arm("noisy").rules.noise, set(stored.matches["rounds"]), len(stored.matches)) == (
        0.3,
        {4},
        6,
    )


def test_a_file_is_estimated_budgeted_resumed_and_reported(players, asked):
    assert run_study(EXAMPLE, players, quick=True, dry_run=True).estimate["calls"].sum() == 31
    assert not asked
    with pytest.warns(UnfinishedRunWarning):
        run_study(EXAMPLE, players, quick=True, out="a.db", max_calls=30)
    for _ in range(2):
        assert run_study(EXAMPLE, players, quick=True, out="a.db").complete
        assert len(asked) == 31
    assert load_run("a.db").findings["forgiveness"].table.to_numpy().tolist() == [["model", "yes"]]
    write_report(load_run("a.db"), "a.html")
    assert "The effect of noise on cooperation" in Path("a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def plan(self, run, players):", "def plan(self, run, players)", "line 20: SyntaxError"),
        ("import Arm,", "import Army,", "line 7: ImportError"),
        ("repetitions: int =", "repetitions =", "line 10: a setting needs a type"),
        ("noise=0)", "noise=1 / 0)", "line 21: ZeroDivisionError"),
        ("noise=0)", "nois=0)", "line 21: .*noise"),
        ("noise=0)", "noise=__import__('sys').exit())", "line 21: SystemExit"),
        ('control="calm"', 'control="clam"', "line 24: .*calm"),
        ('Arm("noisy"', 'Arm("calm"', "line 23: two different arms"),
        ("(calm, noisy)", "(calm, calm)", "line 23: .*played twice"),
        ("def plan", "def plot", "needs the method plan"),
        ("(Study)", "", "defines no subclass"),
        ("slip_rate: float", "workers: float", "workers has another use"),
    ],
)
def test_a_fault_in_the_file_is_one_line(old, new, message):
    Path("s.py").write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"^s\.py.*{message}") as caught:
        run_study("s.py", quick=True)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "edited",
    [
        lambda arm: Fixture(arm(noise=0.5), ("model", "grim"), range(1)),
        lambda arm: Fixture(arm(labels={"dose": 2}), ("model", "grim"), range(1)),
        lambda arm: Fixture(arm(), ("grim", "model"), range(2), luck=("other",)),
        lambda arm: Fixture(arm(), ("grim", "model"), range(2), fixed_seats=True),
        lambda arm: Fixture(
            arm(), ("model", "grim"), range(1), matchup=Matchup((Identity("x"), Identity("y")))
        ),
    ],
)
def test_an_edit_to_stored_matches_is_refused(edited, players):
    first = study(lambda run, arm: run.play(round_robin(arm(), 1)))
    run_study(first, players, out="a.db")
    with pytest.raises(StoreError, match="Change it back"):
        run_study(study(lambda run, arm: run.play([edited(arm)])), players, out="a.db")
    assert run_study(first, dict(reversed(players.items())), out="a.db", max_calls=0).complete


def test_dropped_matches_are_told_of(players):
    run_study(study(lambda run, arm: run.play(round_robin(arm(), 3))), players, out="a.db")
    with pytest.warns(UserWarning, match="2 matches that the study no longer plays"):
        run_study(study(lambda run, arm: run.play(round_robin(arm(), 1))), players, out="a.db")


def test_each_question_keeps_its_own_reply_through_edits(players, asked):
    def replies(*texts):
        def plan(run, arm):
            run.report("replies", pd.concat([run.ask(Question(arm(), text) for text in texts) for _ in "12"]))

        return run_study(study(plan), players, out="a.db").findings["replies"].table["reply"].tolist()

    first = replies("Why?", "Why?", "How?")
    assert len(set(first)) == len(load_run("a.db").calls) == 6
    second = replies("When?", "Why?", "Why?")
    assert second[1:3] + second[4:] == first[:2] + first[3:5]
    assert asked[6:] == ["When?", "When?"]


def test_interviews_in_one_place_are_refused(players):
    def plan(run, arm):
        run.interview(Interview(arm(), "model", lambda model: model.ask("Why?", phase="p"), 0) for _ in "12")

    with pytest.raises(InputError, match="same repetition and phase"):
        run_study(study(plan), players)


def test_a_plan_that_swallows_a_stop_is_still_unfinished(players):
    def plan(run, arm):
        with pytest.raises(RunStopped):
            run.play(round_robin(arm(), 1))

    with pytest.warns(UnfinishedRunWarning):
        assert not run_study(study(plan), players, max_calls=1).complete


def test_a_record_is_written_once(players):
    for _ in range(2):
        run_study(study(lambda run, arm: run.keep({"bet": (1, 2)})), players, out="a.db")
    with pytest.raises(InputError, match="written once"):
        run_study(study(lambda run, arm: run.keep({"bet": 3})), players, out="a.db")
    assert kept_by(load_run("a.db")) == {"bet": [1, 2]}


def test_any_game_and_a_grouped_table_keep_their_names():
    class Throws(Study):
        game = "rps"

        def plan(self, run, players):
            arms = [Arm(str(n), self.rules(rounds=n), players, {"length": n}) for n in (3, 5)]
            results = run.play(round_robin(arm, 4) for arm in arms)
            run.report("rounds", results.matches.groupby("arm", observed=True)["rounds"].mean())
            run.report("effects", paired_effects(results, "score", 3, condition="length").table)

    run_study(Throws, ["random", "markov"], out="a.db")
    findings = load_run("a.db").findings
    assert findings["rounds"].table.to_numpy().tolist() == [["3", 3], ["5", 5]]
    assert findings["effects"].table["pairs"].tolist() == [4, 4]


def test_a_paired_effect_is_students():
    values = {"a": stats.norm.rvs(size=80, random_state=1), "b": stats.norm.rvs(size=80, random_state=2)}
    rows = [("p", arm, n, values[arm][n]) for arm, n in itertools.product(values, range(80))]
    table = pd.DataFrame(rows, columns=["player", "arm", "block", "x"])
    effect = paired_effects(table, "x", "a", pair="block").table.iloc[0]
    expected = stats.ttest_rel(values["b"], values["a"]).confidence_interval()
    assert (effect["ci_low"], effect["ci_high"]) == pytest.approx(tuple(expected))
