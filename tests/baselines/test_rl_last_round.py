"""The options for learners, through the adapters, training and saved agents."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import ipd_env
from ipd_baselines import from_sb3, train
from ipd_benchmarks import tournament
from ipd_wrappers import make_gym, make_gym_vec, make_sb3, mixed_rewards, text_observations, view_observations

ENDLESS = {"observation": "last_round", "truncate": True}


def assert_plays_as(policy, model, game, normalise=lambda observation: observation):
    """In a game whose own observation is another."""
    env, seen = ipd_env.make(game, rounds=30), ipd_env.make(game, rounds=30, observation="last_round")
    env.reset(seed=0)
    observations, _ = seen.reset(seed=0)
    for moves in np.random.default_rng(0).integers(2, size=(29, 2)):
        expected = model.predict(normalise(observations["player_0"]), deterministic=True)[0]
        assert policy.act(env.view("player_0")) == expected
        actions = dict(zip(env.agents, moves, strict=True))
        env.step(actions)
        observations = seen.step(actions)[0]


@pytest.mark.parametrize("truncate", [False, True])
def test_every_adapter_reports_the_end_as_asked(truncate):
    options = {"opponent": "always_defect", "rounds": 1, "observation": "last_round", "truncate": truncate}
    single, vector, sb3 = make_gym(**options), make_gym_vec(**options), make_sb3(num_envs=1, **options)
    single.reset(), vector.reset(), sb3.reset()
    assert single.step(0)[2:4] == (not truncate, truncate)
    assert np.ravel(vector.step([0])[2:4]).tolist() == [not truncate, truncate]
    info = sb3.step(np.array([0]))[3][0]
    assert info["TimeLimit.truncated"] is truncate
    assert info["terminal_observation"].tolist() == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("game", ["ipd", "rps", "battle_of_the_sexes"])
def test_an_agent_that_learnt_on_the_last_round_plays_anywhere(game, tmp_path):
    files = {"out": tmp_path / "agent.zip", "arrays": tmp_path / "agent.npz"}
    settings = {"steps": 64, "rounds": 4, "hyperparameters": {"num_envs": 4}}
    training = train(game, "random", **settings, **ENDLESS, **files)
    specs = [f"sb3:{files['out']}", f"agent:{files['arrays']}"]
    for policy in (training.policy, *map(ipd_env.make_policy, specs)):
        assert_plays_as(policy, training.model, game)
    assert len(tournament([*specs, "random"], game=game, rounds=5, noise=0.1, repetitions=2).standings) == 3


@pytest.mark.parametrize("normalised", [False, True])
def test_a_users_own_model_knows_that_it_learnt_on_the_last_round(normalised, tmp_path):
    env = make_sb3(num_envs=4, rounds=5, **ENDLESS)
    env = VecNormalize(env) if normalised else env
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=32, n_epochs=1, seed=1).learn(32)
    from_sb3(model).save(tmp_path / "agent.npz")
    policy = ipd_env.make_policy(f"agent:{tmp_path / 'agent.npz'}")
    assert_plays_as(policy, model, "ipd", *([env.normalize_obs] if normalised else []))
    with pytest.raises(ipd_env.InputError, match="learnt ipd with observation=last_round"):
        from_sb3(model, observation="history")


def test_five_unmarked_inputs_are_not_taken_for_a_history_with_no_memory():
    env = gymnasium.Wrapper(make_gym(observation="last_round"))
    env.action_space = Discrete(2)
    model = DQN("MlpPolicy", env, buffer_size=10, seed=0).learn(8)
    with pytest.raises(ipd_env.InputError, match="Say so with observation=last_round"):
        from_sb3(model)
    assert_plays_as(from_sb3(model, observation="last_round"), model, "ipd")


def test_a_game_with_no_end_is_discounted():
    settings = {"steps": 64, "hyperparameters": {"num_envs": 4, "n_steps": 16}, **ENDLESS}
    assert train(stop_probability=0.1, **settings).model.gamma == 0.9
    with pytest.raises(ipd_env.InputError, match="gamma must be below 1"):
        train(truncate=True, hyperparameters={"gamma": 1.0})


@pytest.mark.integration
def test_a_learner_bootstraps_through_a_truncation():
    """Two rounds against tit for tat: with a real end the last move is a defection, and without one not."""
    options = {"rounds": 2, "observation": "last_round", "steps": 30_000}
    scores = [train("ipd", "tit_for_tat", truncate=truncate, **options).score for truncate in (False, True)]
    assert scores == [8, 6]


@pytest.mark.parametrize("options", [{"chat_turns": 1}, {"game": "tictactoe", "seat": 1}])
def test_without_views_a_gym_info_holds_only_numbers(options):
    env = view_observations(make_gym(views=False, **options))
    view, info = env.reset(seed=0)
    later = env.step(view.legal_actions[0])[4]
    assert set(info) == set(later) == {"action_mask", "raw_score", "score", "outcome"}
    with pytest.raises(ipd_env.InputError, match="no other infos hold a view"):
        make_gym_vec(views=False)


def test_a_fork_keeps_its_wrappers():
    env = text_observations(mixed_rewards(ipd_env.make(views=False), weight=1))
    env.reset(seed=0)
    observations, rewards, *_ = env.fork(1).step({"player_0": 0, "player_1": 1})
    assert isinstance(observations["player_0"], str)
    assert (rewards, env.view("player_0").round) == ({"player_0": 5, "player_1": 5}, 0)
