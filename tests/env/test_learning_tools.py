"""What multi-agent learners and planners ask of an environment."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from pettingzoo.test import parallel_api_test, state_test

import ipd_env
from tests.env.helpers import AGENTS, step
from tests.strategies import games, seeds


def play_on(env):
    """The moves of the rest of the match, with the first legal action intended."""
    while env.agents:
        step(env, *(env.view(agent).legal_actions[0] for agent in AGENTS))
    view = env.view("player_0")
    return tuple(zip(view.my_moves, view.opponent_moves, strict=True))


@pytest.mark.parametrize("game", ["ipd", "battle_of_the_sexes", "tictactoe"])
def test_without_views_infos_are_numbers_with_the_same_keys_in_every_step(game):
    plain, bare = ipd_env.make(game), ipd_env.make(game, views=False)
    infos = [env.reset(seed=0)[1] for env in (plain, bare)]
    while bare.agents:
        assert set(infos[1]["player_1"]) == {"action_mask", "raw_score", "score", "outcome"}
        actions = [infos[1][agent]["action_mask"].argmax() for agent in AGENTS]
        infos = [step(env, *actions)[4] for env in (plain, bare)]
    del infos[0]["player_0"]["view"]
    np.testing.assert_equal(infos[1]["player_0"], infos[0]["player_0"])
    assert ipd_env.play(bare, "random", "random", 1) == ipd_env.play(plain, "random", "random", 1)


def test_the_state_is_both_observations_and_hides_a_hidden_length():
    state_test(ipd_env.make_aec(rounds=5), ipd_env.make(rounds=5))
    envs = [ipd_env.make(rounds=rounds, hide_horizon=True, noise=0.3) for rounds in (5, 50)]
    for env in envs:
        env.reset(seed=2)
    for _ in range(4):
        observations = step(envs[0], 0, 1)[0]
        step(envs[1], 0, 1)
        assert (
            envs[0].state().tolist()
            == envs[1].state().tolist()
            == [*observations["player_0"], *observations["player_1"]]
        )
    assert envs[0].state_space == envs[1].state_space


@given(games, seeds)
def test_a_fork_keeps_the_past_and_leaves_its_parent_alone(case, seed):
    game, options = case
    env, untouched = (ipd_env.make(game, **options) for _ in range(2))
    for each in (env, untouched):
        each.reset(seed=seed)
        step(each, *(each.view(agent).legal_actions[0] for agent in AGENTS))
    fork = env.fork(seed + 1)
    assert (fork.view("player_1"), fork.state().tolist()) == (env.view("player_1"), env.state().tolist())
    assert fork.view("player_1").seed != env.view("player_1").seed
    assert play_on(fork) == play_on(env.fork(seed + 1))
    assert play_on(env) == play_on(untouched)


def test_a_forks_future_does_not_depend_on_its_parents():
    futures = set()
    for seed in range(20):
        env = ipd_env.make(rounds=(2, 30), noise=0.3)
        env.reset(seed=seed)
        step(env, 0, 0)
        futures.add(play_on(env.fork(7))[1:])
    assert len(futures) == 1


@pytest.mark.parametrize(
    ("options", "chances"),
    [
        ({"rounds": (2, 6)}, {4: 1 / 3, 5: 1 / 3, 6: 1 / 3}),
        ({"rounds": (5, 6)}, {5: 1 / 2, 6: 1 / 2}),
        ({"rounds": (1, 5), "stop_probability": 0.3}, {4: 0.5 + 0.5 * 0.3, 5: 0.5 * 0.7}),
    ],
)
def test_a_forks_length_is_drawn_given_the_rounds_played(options, chances):
    env = ipd_env.make(**options)
    env.reset(seed=0)
    while not (env.agents and env.view("player_0").round == 3):
        step(env, 0, 0) if env.agents else env.reset()
    lengths = Counter(len(play_on(env.fork(seed))) for seed in range(1500))
    assert {length: count / 1500 for length, count in lengths.items()} == pytest.approx(chances, abs=0.04)


def test_the_last_round_is_one_of_five_states():
    env = ipd_env.make(observation="last_round", rounds=9)
    assert env.reset(seed=0)[0]["player_0"].tolist() == [0, 0, 0, 0, 1]
    for first, second in ((0, 0), (0, 1), (1, 0), (1, 1)):
        seen = step(env, first, second)[0]
        assert seen["player_0"].tolist() == np.eye(5)[2 * first + second].tolist()
        assert seen["player_1"].tolist() == np.eye(5)[2 * second + first].tolist()
    assert ipd_env.make(**env.rules.options).rules == env.rules


def test_the_end_can_be_a_truncation():
    options = {"observation": "last_round", "truncate": True, "rounds": 1}
    env, vec = ipd_env.make(**options), ipd_env.make_vec(**options)
    env.reset(seed=0), vec.reset(seed=0)
    observations, _, terminated, truncated, _ = step(env, 0, 1)
    assert (terminated["player_0"], truncated["player_0"], env.agents) == (False, True, [])
    _, _, terminated, truncated, infos = vec.step([[0, 1]])
    assert (terminated[0], truncated[0]) == (False, True)
    assert infos["final_observation"][0, 0].tolist() == observations["player_0"].tolist() == [0, 1, 0, 0, 0]
    parallel_api_test(ipd_env.make(**options))
    with pytest.raises(ipd_env.InputError, match="can't go with a settlement"):
        ipd_env.make(preset="prison_twist", truncate=True)


@pytest.mark.parametrize("game", ["ipd", "travellers_dilemma", "tictactoe"])
def test_a_frame_keeps_its_size_and_shows_the_names(game):
    frames = []
    for name in ("Ann", "B" * 900):
        env = ipd_env.make(game, render_mode="rgb_array")
        env.reset(0, {"matchup": ipd_env.Matchup((ipd_env.Identity(name), ipd_env.Identity("\ud800")))})
        frames.append(env.render())
    play_on(env)
    assert frames[0].shape == frames[1].shape == env.render().shape
    assert (frames[0] != frames[1]).any()
