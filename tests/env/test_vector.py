import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ipd_env
from tests.env.helpers import AGENTS, step
from tests.strategies import games, matrix_options, seeds


@given(games | st.tuples(st.just("matrix"), matrix_options), seeds)
def test_each_copy_plays_as_a_single_environment(case, seed):
    game, options = case
    vec, envs = ipd_env.make_vec(game, 3, **options), [ipd_env.make(game, **options) for _ in range(3)]
    observations, infos = vec.reset(seed=seed)
    singles = [env.reset(seed=seed + row) for row, env in enumerate(envs)]
    random = np.random.default_rng(seed)

    def pair(by_agent, key=None):
        return [np.asarray(by_agent[agent][key] if key else by_agent[agent]).tolist() for agent in AGENTS]

    for _ in range(25):
        assert observations.tolist() == [pair(single[0]) for single in singles]
        masks = [[np.trim_zeros(mask, "b") for mask in pair(single[1], "action_mask")] for single in singles]
        assert [
            [np.trim_zeros(mask, "b") for mask in both] for both in infos["action_mask"].tolist()
        ] == masks
        # Mostly legal actions, with some forfeits in tic-tac-toe.
        actions = (
            random.random(infos["action_mask"].shape) + (0.8 if vec.rules.turns else 2) * infos["action_mask"]
        ).argmax(axis=2)
        observations, rewards, terminated, truncated, infos = vec.step(actions)
        assert not truncated.any()
        for row, env in enumerate(envs):
            single_observations, single_rewards, _, _, single_infos = step(env, *actions[row])
            singles[row] = single_observations, single_infos
            assert (rewards[row].tolist(), terminated[row]) == (pair(single_rewards), not env.agents)
            if terminated[row]:
                assert infos["final_observation"][row].tolist() == pair(single_observations)
                assert infos["rounds"][row] == env.view("player_0").round
                for key in ("raw_score", "score", "outcome"):
                    assert infos[key][row].tolist() == pair(single_infos, key)
                singles[row] = env.reset()


def test_the_last_observation_survives_the_reset():
    vec = ipd_env.make_vec("ipd", 2, rounds=1, memory=1)
    first, _ = vec.reset(seed=0)
    observations, _, terminated, _, infos = vec.step([[0, 1]] * 2)
    assert terminated.all()
    assert infos["final_observation"][0, :, :4].tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]
    assert infos["score"].tolist() == [[0, 5]] * 2
    assert (observations == first).all()


def test_copies_meet_different_noise_and_pickle():
    vec = ipd_env.make_vec("ipd", 8, noise=0.5)
    vec.reset(seed=0)
    twin = pickle.loads(pickle.dumps(vec))
    moves = [
        np.hstack([env.step(np.zeros((8, 2), int))[4]["executed"] for _ in range(20)]) for env in (vec, twin)
    ]
    assert len(np.unique(moves[0], axis=0)) == 8
    assert (moves[0] == moves[1]).all()


def last_but_one(view):
    return view.opponent_moves[-2] if view.round > 1 else 1


@pytest.mark.parametrize(
    ("game", "options", "players"),
    [
        ("ipd", {"noise": 0.1, "rounds": (5, 15)}, ("joss", "soft_majority")),
        ("ipd", {"noise": 0.1, "rounds": 9}, (last_but_one, "contrite_tit_for_tat")),
        ("rps", {"rounds": 12}, ("random", "markov")),
        ("tictactoe", {}, ("random", "minimax")),
    ],
)
def test_actors_play_as_their_policies(game, options, players):
    vec = ipd_env.make_vec(game, 6, **options)
    vec.reset(seed=10)
    actors, scores = [vec.actor(player, seat) for seat, player in enumerate(players)], {}
    while len(scores) < 6:
        _, _, over, _, infos = vec.step(
            np.stack([actor.act(vec.views(n)) for n, actor in enumerate(actors)], 1)
        )
        for row in np.flatnonzero(over):
            scores.setdefault(row, tuple(infos["score"][row]))
    env = ipd_env.make(game, **options)
    assert scores == {row: ipd_env.play(env, *players, seed=10 + row).scores for row in range(6)}


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([[0, 0], [0, 2]], "player_1 played 2 in round 1 of environment 1"),
        ([0, 1], "shape"),
        ([[0.5, 1]] * 2, "integers"),
    ],
)
def test_bad_actions_name_the_cause(actions, message):
    vec = ipd_env.make_vec("ipd", 2)
    vec.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        vec.step(actions)


@pytest.mark.parametrize(("game", "options"), [("ipd", {"rounds": 3, "noise": 0.3}), ("tictactoe", {})])
def test_copies_can_be_held_back_and_reset_by_hand(game, options):
    vec, steady = (ipd_env.make_vec(game, 2, **options) for _ in range(2))
    vec.reset(seed=5), steady.reset(seed=5)
    while True:
        actions = steady.action_masks().argmax(axis=2)
        expected, rewards, over, _ = steady.advance(actions)
        first = vec.advance(actions, only=np.array([True, False]))
        second = vec.advance(actions, only=np.array([False, True]))
        assert (second[0] == expected).all()
        assert (first[1] + second[1] == rewards).all() and ((first[2] | second[2]) == over).all()
        if over.all():
            break
    env = ipd_env.make(game, **options)
    env.reset(seed=6)
    assert vec.reset_rows([1])[0, 0].tolist() == env.reset()[0]["player_0"].tolist()
    assert vec.views(0).round.tolist() == [steady.views(0).round[0], 0]
