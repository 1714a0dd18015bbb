import json
import random
import signal
import subprocess
import sys
import threading
import zlib

import pandas as pd
import pytest

from ipd_benchmarks import StoreError, UnfinishedRunWarning, export_run, load_run, tournament, write_report
from ipd_llm_policies import FatalModelError, LLMPolicy
from tests.llm_policies.servers import INPUT_TOKENS, FakeServer, Say, error

OPPONENTS = ["tit_for_tat", "random"]
SMALL = {"rounds": 4, "repetitions": 3, "noise": 0.1}
CALLS = 2 * 3 * 4
KEY = "sk-do-not-keep-this-0123456789"


def by_prompt(call):
    return ["COOPERATE", "DEFECT"][zlib.crc32(call.prompt.encode()) % 2]


def field(server, provider="compatible", **options):
    return {
        "model": LLMPolicy(server.model(provider), api_key=KEY, **options),
        **dict(zip(OPPONENTS, OPPONENTS, strict=True)),
    }


def test_every_call_is_kept_and_a_finished_run_needs_no_model(tmp_path):
    with FakeServer(lambda call: Say(by_prompt(call), reasoning="hmm")) as server:
        players = field(server, "openai-chat", temperature=0.5)
        results = tournament(players, out=tmp_path / "run.db", **SMALL)
    calls = load_run(tmp_path / "run.db").calls
    assert len(calls) == len(server.calls) == CALLS  # first-round prompts are alike, and none is shared
    sent = sorted(json.dumps(call.body["messages"], sort_keys=True) for call in server.calls)
    assert sorted(json.dumps(prompt, sort_keys=True) for prompt in calls["prompt"]) == sent
    call = calls.iloc[5]
    assert (call["reasoning"], call["input_tokens"], call["settings"]["temperature"]) == (
        "hmm",
        INPUT_TOKENS,
        0.5,
    )
    assert call["cost"] > 0
    assert results.match(call["match"]).intended[call["round"] - 1][call["seat"]] == (
        call["reply"] == "DEFECT"
    )
    pd.testing.assert_frame_equal(
        tournament(players, out=tmp_path / "run.db", **SMALL).rounds, results.rounds
    )


def test_the_key_is_kept_nowhere(tmp_path):
    with FakeServer() as server:
        results = tournament(list(field(server).values()), out=tmp_path / "run.db", **SMALL)
    assert KEY in str(server.calls[0].headers)
    export_run(results, tmp_path), write_report(results, tmp_path / "report.html")
    assert not [file for file in tmp_path.iterdir() if KEY.encode() in file.read_bytes()]


def test_fallbacks_and_invalid_replies_stand_beside_the_score():
    replies = iter(["DEFECT", "banana", "DEFECT", "banana", "banana"])
    model = LLMPolicy(lambda messages: next(replies), name="model", reasks=1)
    results = tournament([model, "grim"], rounds=3, repetitions=1)
    row = results.standings.set_index("player").loc["model"]
    assert (row["invalid_rate"], row["fallback_moves"]) == (3 / 5, 1)
    assert (results.rounds["fallback_a"] | results.rounds["fallback_b"]).tolist() == [False, False, True]
    assert results.matches[["fallbacks_a", "fallbacks_b"]].sum(axis=None) == 1


def test_one_timeout_leaves_one_match_for_a_second_run(tmp_path):
    with FakeServer(lambda call: Say(by_prompt(call), delay=60 * (call.number == 14))) as server:
        players = field(server, timeout=3, retries=0)
        with pytest.warns(UnfinishedRunWarning, match="1 of 9 matches"):
            first = tournament(players, out=tmp_path / "run.db", **SMALL)
        assert (len(first.matches), first.complete, load_run(tmp_path).complete) == (8, False, False)
        second = tournament(players, out=tmp_path / "run.db", **SMALL)
        assert len(server.calls) == CALLS + 1
        pd.testing.assert_frame_equal(second.rounds, tournament(players, **SMALL).rounds)


def test_a_model_that_is_down_is_left_alone():
    with FakeServer(error(500)) as server, pytest.warns(UnfinishedRunWarning, match="got no reply"):
        results = tournament(field(server, retries=0), repetitions=200, concurrency=2)
    assert len(server.calls) < 15
    assert len(results.matches) == 200


def test_a_bad_key_stops_the_run_at_once_and_a_corrected_try_goes_on(tmp_path):
    with FakeServer(error(401)) as server, pytest.raises(FatalModelError, match="key"):
        tournament(field(server), repetitions=50, concurrency=4, out=tmp_path / "run.db")
    assert len(server.calls) <= 4
    with FakeServer() as server:
        assert tournament(field(server), out=tmp_path / "run.db", **SMALL).complete


def test_a_bad_key_ends_another_models_retries():
    with FakeServer(error(429, retry_after=30)) as busy, FakeServer(error(401), delay=0.5) as locked:
        with pytest.raises(FatalModelError):
            tournament([busy.spec(), locked.spec()], repetitions=1)
        assert len(busy.calls) == 1


def test_changed_model_settings_are_refused_but_transport_may_change(tmp_path):
    with FakeServer() as server:
        tournament(field(server, temperature=0), out=tmp_path / "run.db", **SMALL)
        assert tournament(field(server, temperature=0, timeout=9), out=tmp_path / "run.db", **SMALL).complete
        with pytest.raises(StoreError, match=r"model's temperature was 0\.0 and is now 1\.0"):
            tournament(field(server, temperature=1), out=tmp_path / "run.db", **SMALL)


def test_a_new_timeout_in_a_spec_repeats_no_call(tmp_path):
    with FakeServer() as server:
        for parameters in ("(history=2,timeout=10)", "(timeout=60, history=2)"):
            results = tournament([server.spec() + parameters, *OPPONENTS], out=tmp_path, **SMALL)
    assert len(server.calls) == CALLS
    assert f"{server.spec()}(history=2)" in set(results.standings["player"])


def test_models_inside_a_policy_are_budgeted_and_kept(tmp_path):
    class Committee:
        def __init__(self, *members):
            self.members = list(members)

        def act(self, view):
            return max(member.act(view) for member in self.members)

    with FakeServer(by_prompt) as server:
        model = LLMPolicy(server.model())
        players = [Committee(model, model.with_options(history=1)), model]
        options = {"rounds": 2, "repetitions": 4, "concurrency": 2, "out": tmp_path}
        assert tournament(players, dry_run=True, **options).estimate["calls"].tolist() == [16, 8]
        assert not server.calls
        assert len(tournament(players, **options).calls) == len(server.calls) == 24


def test_a_call_limit_stops_cleanly_and_nothing_is_asked_twice(tmp_path):
    with FakeServer(by_prompt) as server:
        for spent in (10, 20):
            with pytest.warns(UnfinishedRunWarning, match="limit of 10 calls"):
                tournament(field(server), max_calls=10, out=tmp_path / "run.db", **SMALL)
            assert len(server.calls) == len(load_run(tmp_path).calls) == spent
        assert tournament(field(server), max_calls=10, out=tmp_path / "run.db", **SMALL).complete
    assert len(server.calls) == CALLS


def test_a_cost_limit_is_passed_by_less_than_one_call():
    with FakeServer(delay=0.02) as server, pytest.warns(UnfinishedRunWarning, match=r"limit of \$0.001"):
        costs = tournament(field(server, "openai"), max_cost=0.001, repetitions=30).calls["cost"]
    assert 0.001 <= costs.sum() < 0.001 + costs.max()


def test_a_cost_limit_is_refused_for_a_model_with_no_price():
    with FakeServer() as server, pytest.raises(ValueError, match="no known price"):
        tournament(field(server), max_cost=1, **SMALL)
    assert len(server.calls) <= 1


def test_a_filtered_request_does_not_end_a_run_with_a_cost_limit():
    with FakeServer([error(400, code="content_filter"), "DEFECT"]) as server:
        results = tournament(field(server, "openai"), max_cost=1, **SMALL)
    assert results.complete
    assert results.calls["refused"].sum() == 1


def test_an_unstored_run_can_be_saved_and_resumed(tmp_path):
    with FakeServer(by_prompt) as server:
        with pytest.warns(UnfinishedRunWarning):
            tournament(field(server), max_calls=9, **SMALL).save(tmp_path / "run.db")
        assert tournament(field(server), out=tmp_path / "run.db", **SMALL).complete
    assert len(server.calls) == CALLS


def test_a_dry_run_counts_what_is_left_and_calls_nothing(tmp_path):
    with FakeServer() as server:
        players, out = field(server, "openai"), tmp_path / "run.db"
        dry = tournament(players, dry_run=True, out=out, **SMALL)
        assert (dry.estimate["calls"].tolist(), len(dry.matches)) == ([CALLS], 0)
        assert dry.estimate["cost"].item() > 0
        assert not server.calls
        assert not list(tmp_path.iterdir())
        with pytest.warns(UnfinishedRunWarning):
            tournament(players, max_calls=5, out=out, **SMALL)
        before = out.read_bytes()
        assert tournament(players, dry_run=True, out=out, **SMALL).estimate["calls"].item() == CALLS - 5
        assert out.read_bytes() == before


def test_concurrency_bounds_the_calls_in_flight():
    first_five = threading.Barrier(5, timeout=60)

    def answer(call):
        if call.number < 5:
            first_five.wait()
        return "DEFECT"

    with FakeServer(answer, delay=0.05) as server:
        tournament([f"a={server.spec()}", f"b={server.spec()}"], rounds=2, repetitions=8, concurrency=5)
    assert server.most_in_flight == 5


def test_a_huge_or_broken_reply_is_kept_and_is_no_move(tmp_path):
    replies = iter(["x" * 10_000_000, "\ud83d\x00 half an emoji", "DEFECT"])
    tournament([LLMPolicy(lambda _: next(replies)), "grim"], rounds=1, repetitions=1, out=tmp_path / "run.db")
    results = load_run(tmp_path)
    assert [len(reply) for reply in results.calls["reply"]] == [10_000_000, 16, 6]
    assert results.standings["invalid_rate"].max() == 2 / 3
    assert export_run(results, tmp_path / "tables")


class Interrupter:
    """Answers by prompt, and signals the tournament's process as a chosen call arrives."""

    def __init__(self):
        self.at, self.process, self.signal, self.lock = None, None, None, threading.Lock()

    def __call__(self, call):
        with self.lock:
            if self.at is not None and call.number >= self.at:
                self.at = None
                self.process.send_signal(self.signal)
        return Say(by_prompt(call), delay=random.uniform(0, 0.02))

    def run(self, server, out, stop_signal=None, after=0):
        arguments = ["--set", "rounds=6", "--set", "noise=0.1", "-n", "4", "--concurrency", "4", "--out", out]
        command = [
            sys.executable,
            "-m",
            "ipd_benchmarks",
            "tournament",
            server.spec(),
            *OPPONENTS,
            *arguments,
        ]
        self.at, self.signal = stop_signal and len(server.calls) + after, stop_signal
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        return self.process.communicate()[1], self.process.returncode


@pytest.mark.integration
def test_killed_and_resumed_gives_the_unbroken_results(tmp_path):
    interrupter, moments, out = Interrupter(), random.Random(0), tmp_path / "run.db"
    with FakeServer(interrupter) as server:
        for _ in range(3):
            assert (
                interrupter.run(server, out, signal.SIGKILL, moments.randrange(1, 13))[1] == -signal.SIGKILL
            )
        assert interrupter.run(server, out)[1] == 0
        assert 48 < len(server.calls) <= 48 + 3 * 4
        unbroken = tournament([server.spec(), *OPPONENTS], rounds=6, noise=0.1, repetitions=4)
    pd.testing.assert_frame_equal(load_run(out).rounds, unbroken.rounds)
    pd.testing.assert_frame_equal(load_run(out).standings, unbroken.standings)


@pytest.mark.integration
def test_ctrl_c_keeps_the_replies_in_flight(tmp_path):
    interrupter = Interrupter()
    with FakeServer(interrupter, delay=0.2) as server:
        said, code = interrupter.run(server, tmp_path / "run.db", signal.SIGINT, 6)
    assert (code, "Traceback" in said) == (130, False)
    assert "same command" in said
    assert 6 < len(load_run(tmp_path).calls) == len(server.calls) < 48
