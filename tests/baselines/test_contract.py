"""What every built-in policy promises, in each game that it plays."""

import copy
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import ipd_env
from ipd_baselines._library import CATALOG
from tests.baselines.forms import assert_forms_agree

OPTIONS = {"ipd": {"rounds": 30, "noise": 0.15}, "rps": {"rounds": 30}, "tictactoe": {}}
OTHERS = [
    ("memory_one(cc=0.9, cd=0.1, dc=0.7, dd=0.3, first=0.5)", "ipd"),
    ("finite_state(states=[[D, 1, 2], [C, 2, 0], [C, 0, 1]])", "ipd"),
    ("markov(order=3)", "rps"),
    ("biased(rock=0, paper=1, scissors=3)", "rps"),
    ("minimax(error_rate=0.4)", "tictactoe"),
    *(("perfect", game) for game in OPTIONS),
    ("agent:generalist", "ipd"),
    ("agent:prison_twist", "ipd"),
    ("agent:tictactoe", "tictactoe"),
    ("axelrod:FirstByGraaskamp", "ipd"),
    ("axelrod:CyclerCCD", "ipd"),
    ("axelrod:Darwin", "ipd"),
    ("openspiel:greenberg", "rps"),
]
PLAYERS = [(name, game) for name, factory in CATALOG.items() for game in factory.games] + OTHERS


def moves(policy, views):
    return [policy.act(view) for view in views]


@pytest.mark.parametrize(("spec", "game"), PLAYERS)
@pytest.mark.parametrize("seat", [0, 1])
def test_contract(spec, game, seat):
    env, policy = ipd_env.make(game, **OPTIONS[game]), ipd_env.make_policy(spec)
    global_states = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    match, other = (ipd_env.play(env, *[policy, "random"][:: 1 - 2 * seat], seed=seed) for seed in (1, 2))
    views, half = list(match.views(seat)), match.rounds // 2

    # It needs no reset, and its moves are legal, on a waiting turn too.
    unreset = ipd_env.make_policy(spec)
    assert all(unreset.act(view) in view.legal_actions for view in views)

    # After a reset nothing is left of the last match, and the seed decides everything.
    assert ipd_env.play(env, *[policy, "random"][:: 1 - 2 * seat], seed=1).intended == match.intended
    policy.reset(7)
    expected = moves(policy, views)

    # Nor is anything left without a reset, and any view may be asked about, in any order and again.
    moves(policy, other.views(seat))
    assert moves(policy, views) == expected
    assert moves(policy, [views[half], views[half], views[1]]) == [
        expected[half],
        expected[half],
        expected[1],
    ]

    # A copy made in the middle of a match carries on alike.
    moves(policy, views[:half])
    for twin in (pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy)):
        assert moves(twin, views[half:]) == expected[half:]

    assert json.dumps(policy.describe()) == json.dumps(unreset.describe())
    assert global_states == (random.getstate(), np.random.get_state()[1].tolist())  # noqa: NPY002


@pytest.mark.parametrize(("spec", "game"), PLAYERS)
def test_fast_forms_play_as_the_plain_one(spec, game):
    options = OPTIONS[game] | ({} if game == "tictactoe" else {"rounds": (3, 25)})
    forms = assert_forms_agree(ipd_env.make_policy(spec), ipd_env.make(game, **options), steps=30, size=4)
    assert forms or spec == "ensemble" or spec not in CATALOG


@pytest.mark.parametrize("name", [name for name in CATALOG if name != "random"])
def test_a_player_refuses_a_game_that_it_cannot_play(name):
    env = ipd_env.make("rps" if "ipd" in CATALOG[name].games else "ipd")
    view = env.reset(seed=0)[1]["player_0"]["view"]
    with pytest.raises(ipd_env.InputError, match=f"{name} can't play"):
        ipd_env.make_policy(name).act(view)


def test_each_player_has_a_description_a_source_and_a_line_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "strategies.md").read_text("utf-8")
    for name, factory in CATALOG.items():
        assert factory.__doc__.endswith(".") and "\n" not in factory.__doc__
        assert "(" in factory.source or factory.source.startswith("this package")
        assert f"`{name}`" in manual
    assert sum("ipd" in factory.games for factory in CATALOG.values()) >= 40


def test_players_that_were_never_reset_differ_by_seat_and_by_match():
    env, players = ipd_env.make(rounds=40), [ipd_env.make_policy("random") for _ in range(2)]
    sequences = set()
    for seed in range(2):
        infos = env.reset(seed=seed)[1]
        while env.agents:
            chosen = {
                agent: player.act(infos[agent]["view"])
                for agent, player in zip(env.agents, players, strict=True)
            }
            infos = env.step(chosen)[4]
        sequences |= {tuple(info["view"].my_moves) for info in infos.values()}
    assert len(sequences) == 4
