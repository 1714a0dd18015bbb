"""What programs mean."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import ipd_env
from ipd_baselines import Strategy, check_strategy, language_reference
from ipd_baselines._language.vocabulary import NAMES
from ipd_env import Identity, InputError, Matchup, Setting, View
from tests.baselines.forms import view_after

LEAGUE_PROGRAM = """\
if move.isFirst then cooperate
elsif history.opponentCooperateRate >= 0.5 then
  if opponent.lastMove is "C" then cooperate elsif random(0.2) then cooperate else defect end
else defect
end
"""


def holds(condition, view):
    return Strategy(f"if {condition} then defect else cooperate end").act(view) == ipd_env.DEFECT


def test_the_league_example_runs_unchanged():
    strategy = Strategy(LEAGUE_PROGRAM)
    assert [strategy.act(view_after("C" * len(other), other)) for other in ("", "DC", "DDC")] == [0, 0, 1]
    view, forgiven = view_after("CC", "CD"), 0
    for seed in range(2000):
        strategy.reset(seed)
        forgiven += strategy.act(view) == ipd_env.COOPERATE
    assert forgiven / 2000 == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(
    "condition",
    [
        "1 + 2 * 3 is 7",
        "(1 + 2) * 3 == 9",
        "8 / 4 / 2 is 1 and 8 - 4 - 2 is 2",
        "-7 % 3 is 2",
        "1 / 0 is 0 and 1 % 0 is 0",
        "true or false and false",
        "not 1 > 2 and not false",
        "1 is not 2 and 1 != 2 and 1 ≠ 2 and 1 ≤ 1",
        "min(1, 2) + max(3, 4) + abs(-5) + floor(6.9) is 16",
        ".5 is 5e-1",
        '"C" is cooperate and defect is "d"',
        "random(1) and random(3 + 4) and not random(0) and not random(-1)",
    ],
)
def test_operators(condition):
    assert holds(condition, view_after("", ""))
    assert not holds(f"not ({condition})", view_after("", ""))


def expected_values(view):
    """Each name worked out from the view directly, as the manual defines it."""
    values = {
        "move.number": view.round + 1,
        "move.isFirst": view.round == 0,
        "move.isLast": view.rounds_left == 1,
        "move.remaining": view.rounds_left or 10**9,
        "move.remainingIsKnown": view.rounds_left is not None,
        "me.score": view.my_score,
        "opponent.score": view.opponent_score,
        "me.lastIntendedMove": "CD"[[0, *view.my_intended][-1]],
    }
    for player, whose, moves in (("me", "my", view.my_moves), ("opponent", "opponent", view.opponent_moves)):
        padded = [0] * 70 + list(moves)
        values[f"{player}.lastMove"] = "CD"[padded[-1]]
        values |= {f"{player}.moveAgo({lag})": "CD"[padded[-lag]] for lag in (1, 3, 70)}
        for move, word in enumerate(("Cooperate", "Defect")):
            stem = f"history.{whose}{word}"
            values[f"{stem}Streak"] = len(list(itertools.takewhile(move.__eq__, reversed(moves))))
            for suffix, window in (("", moves[:]), ("(4)", moves[-4:]), ("(65)", moves[-65:])):
                values[f"{stem}Count{suffix}"] = window.count(move)
                values[f"{stem}Rate{suffix}"] = window.count(move) / len(window) if window else 1 - move
    return values


@pytest.mark.parametrize(
    "length", [{"rounds": 80}, {"rounds": 80, "hide_horizon": True}, {"rounds": (70, 80)}]
)
def test_names_follow_the_history(length):
    env = ipd_env.make(noise=0.2, payoffs={"R": 0.3, "S": -0.1, "T": 0.7, "P": 0.1}, **length)
    views = list(ipd_env.play(env, "random", "random", seed=1).views(1))
    for view in views[:6] + views[-6:]:
        claims = [
            f"if {name} is not {value!r} then cooperate end" for name, value in expected_values(view).items()
        ]
        assert Strategy("\n".join([*claims, "defect"])).act(view) == ipd_env.DEFECT, view


def test_names_of_the_setting():
    rules = ipd_env.make(payoffs="prison", noise=0.25).rules.public
    view = View.from_history(Setting(rules, 0, Identity("Ann", "Red"), Identity("O’Brien", "C"), 3))
    assert holds('me.name is "ann" and me.team is "RED" and opponent.name is "O’Brien"', view)
    assert holds('opponent.team is "C" and opponent.team is not me.team and league.round is 3', view)
    assert holds("game.R is 1 and game.S is 3 and game.T is 0 and game.P is 2", view)
    assert holds("game.lowerIsBetter and game.noise is 0.25", view)


def test_one_strategy_tells_its_opponents_apart():
    strategy = Strategy('if opponent.team is "red" then defect else cooperate end')
    for team, move in (("red", 1), ("blue", 0), ("red", 1)):
        matchup = Matchup((Identity("me"), Identity("you", team)))
        match = ipd_env.play(ipd_env.make(rounds=1), strategy, "grim", 0, matchup=matchup)
        assert (
            match.actions[0][0]
            == strategy.table(matchup.setting(match.rules.public, 0)).actions[0, 0]
            == move
        )


def test_variables_last_through_a_match_and_no_longer():
    strategy = Strategy("var n = 0  n = n + 1  if n is 3 then defect end  cooperate")
    for _ in range(2):
        match = ipd_env.play(ipd_env.make(rounds=5), strategy, "always_cooperate", seed=0)
        assert [own for own, _ in match.actions] == [0, 0, 1, 0, 0]


def test_calls_of_random_are_independent():
    strategy = Strategy("var a = false  a = random(0.3)  if a is random(0.6) then defect end  cooperate")
    table = strategy.table(view_after("", "").setting)
    assert table.probabilities[0] @ table.actions[0] == pytest.approx(0.3 * 0.6 + 0.7 * 0.4)
    match = ipd_env.play(ipd_env.make(rounds=5000), strategy, "grim", seed=0)
    assert np.mean(match.actions, axis=0)[0] == pytest.approx(0.46, abs=0.025)


def test_parameters_come_from_the_spec(tmp_path):
    path = tmp_path / "late.strategy"
    path.write_text('param n = 1 between 1 and 9  param then_play = "D"  param on = true\n'
                    "if on and move.number > n then play then_play end  cooperate")  # fmt: skip
    moves = lambda spec: [own for own, _ in ipd_env.play(ipd_env.make(rounds=4), spec, "grim", 0).actions]  # noqa: E731
    assert moves(path) == [0, 1, 1, 1]
    assert moves(f"{path}(n=3)") == [0, 0, 0, 1]
    assert moves(f"{path}(then_play=C)") == moves(f"{path}(on=false)") == [0, 0, 0, 0]
    assert ipd_env.make_policy(f"{path}(n=3)").describe() != ipd_env.make_policy(path).describe()
    for bad, message in [
        ("n=10", "from 1 to 9"),
        ("on=1", "True or False"),
        ("then_play=X", '"C" or "D"'),
        ("nn=1", "unknown parameter 'nn'.*n, then_play"),
    ]:
        with pytest.raises(InputError, match=message):
            ipd_env.make_policy(f"{path}({bad})")


@pytest.mark.parametrize(
    "saved",
    [
        LEAGUE_PROGRAM.replace("\n", "\r\n").encode(),
        LEAGUE_PROGRAM.replace("\n", " # note\r").encode(),
        LEAGUE_PROGRAM.encode("utf-8-sig"),
        LEAGUE_PROGRAM.encode("utf-16"),
        LEAGUE_PROGRAM.replace('"C"', "“C”").encode(),
        LEAGUE_PROGRAM.replace('"C"', "‘C’").encode("cp1252"),
        LEAGUE_PROGRAM.replace(" ", "\t").encode(),
        LEAGUE_PROGRAM.replace(" ", "\u00a0").encode(),
        LEAGUE_PROGRAM.replace("\n", " ").encode(),
        LEAGUE_PROGRAM.upper().encode(),
        LEAGUE_PROGRAM.lower().encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    path, env = tmp_path / "Mine.STRATEGY", ipd_env.make(noise=0.1)
    path.write_bytes(saved)
    clean = ipd_env.play(env, Strategy(LEAGUE_PROGRAM), "joss", seed=3)
    assert ipd_env.play(env, path, "joss", seed=3).actions == clean.actions


def test_the_manual_is_the_prompt_and_covers_every_name():
    page = language_reference()
    assert page == (Path(__file__).parents[2] / "docs" / "language.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}" not in page] == []
    examples = re.findall(r"```strategy\n(.*?)```", page, re.DOTALL)
    assert [check_strategy(example) for example in examples] == [[], [], []]
