import gc
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import ipd_env
from ipd_llm_policies import LLMPolicy
from tests.env.helpers import step


def lengths(count, **options):
    env = ipd_env.make("ipd", **options)
    env.reset(seed=0)
    for _ in range(count):
        while env.agents:
            step(env, 0, 0)
        yield env.view("player_0").round
        env.reset()


def test_geometric_lengths_have_a_constant_hazard():
    drawn = np.array(list(lengths(6000, stop_probability=0.1)))
    assert drawn.min() == 1
    assert drawn.mean() == pytest.approx(10, abs=0.4)
    for round in (1, 2, 5, 10, 20):
        assert stats.binomtest(int((drawn == round).sum()), int((drawn >= round).sum()), 0.1).pvalue > 0.001


def test_rounds_cap_a_geometric_length_only_when_given():
    assert max(lengths(40, stop_probability=0.01)) > 100
    assert max(lengths(40, stop_probability=0.01, rounds=20)) == 20


def test_ranged_lengths_are_even_and_include_both_ends():
    counts = Counter(lengths(2000, rounds=(3, 7)))
    assert sorted(counts) == [3, 4, 5, 6, 7]
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def what_players_get(rounds_seen, **options):
    env, model = ipd_env.make("ipd", noise=0.2, **options), LLMPolicy(lambda messages: "", examples=1)
    observations, infos = env.reset(seed=7)
    seen = [repr(env.observation_space("player_0")), env.action_space("player_0"), env.metadata]
    for round in range(rounds_seen):
        for agent in env.agents:
            view = infos[agent]["view"]
            seen += [observations[agent].tolist(), sorted(infos[agent]), view, view.rules, view.rounds_left]
            seen += [pickle.dumps(view.rules.horizon), model.messages(view)]
        observations, _, _, _, infos = step(env, round % 2, 1)
    return seen


@pytest.mark.parametrize("other", [{"rounds": 50}, {"rounds": (20, 90)}, {"stop_probability": 0.001}])
def test_a_hidden_length_changes_nothing_that_players_get(other):
    assert what_players_get(5, hide_horizon=True, rounds=5) == what_players_get(5, hide_horizon=True, **other)
    assert what_players_get(5, rounds=5) != what_players_get(5, **other)


def reachable_numbers(root):
    seen, waiting = set(), [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, int):
            yield item
        elif id(item) not in seen and not isinstance(item, type):
            seen.add(id(item))
            waiting += gc.get_referents(item)


@pytest.mark.parametrize("options", [{"rounds": 731, "hide_horizon": True}, {"rounds": (700, 800)}])
def test_no_length_or_seed_can_be_reached_from_a_view(options):
    seeds, views = [], []

    class Spy:
        reset = staticmethod(seeds.append)

        def act(self, view):
            views.append(set(reachable_numbers(view)) if view.round == 3 else None)
            return 0

    match = ipd_env.play(ipd_env.make("ipd", **options), Spy(), "always_defect", seed=987_654)
    assert 15 in views[3]  # the opponent's total, so the search does reach the view's insides
    assert not {match.rounds, 987_654} & (views[3] | set(seeds))


def test_full_noise_turns_both_moves_over():
    assert (
        ipd_env.play(ipd_env.make(noise=1, rounds=9), "always_cooperate", "always_defect").actions
        == [(1, 0)] * 9
    )
    vec = ipd_env.make_vec("ipd", 5, noise=1)
    vec.reset(seed=0)
    assert vec.step([[0, 1]] * 5)[4]["executed"].tolist() == [[1, 0]] * 5


def test_slips_turn_only_cooperation():
    match = ipd_env.play(
        ipd_env.make(noise=1, noise_kind="slip", rounds=9), "always_cooperate", "always_defect"
    )
    assert (match.actions, match.intended) == ([(1, 1)] * 9, [(0, 1)] * 9)


def test_noise_strikes_the_seats_at_its_rate_and_independently():
    match = ipd_env.play(ipd_env.make(noise=0.3, rounds=8000), "always_cooperate", "always_cooperate", seed=1)
    counts = Counter(match.actions)
    observed = [counts[pair] for pair in ((0, 0), (0, 1), (1, 0), (1, 1))]
    assert stats.chisquare(observed, 8000 * np.array([0.49, 0.21, 0.21, 0.09])).pvalue > 0.001


def test_only_the_actor_learns_of_its_slip():
    def after(intended):
        env = ipd_env.make(noise=1, noise_kind="slip")
        env.reset(seed=0)
        observations, _, _, _, infos = step(env, intended, 1)
        return [(observations[agent].tolist(), infos[agent]["view"]) for agent in env.agents]

    slipped, meant = after(0), after(1)
    assert slipped[1] == meant[1]
    assert slipped[0][0] != meant[0][0]
    assert (slipped[0][1].my_intended, slipped[0][1].my_moves) == ([0], [1])


def test_play_touches_no_global_generator():
    def states():
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    before = states()
    ipd_env.play(ipd_env.make(noise=0.1, stop_probability=0.05), "random", "joss")
    assert states() == before


@pytest.mark.parametrize(
    ("env_id", "options", "moves", "scores", "last_observation"),
    [
        (
            "ipd-v0",
            {"preset": "prison_twist", "rounds": (10, 16), "noise": 0.2, "memory": 1},
            "11 00 00 10 10 00 11 10 11 00 00 10 01",
            (14.0, -7.0),
            [1, 0, 0, 1, 0.75, 0.25, -0.444, -1, 0],
        ),
        (
            "rps-v0",
            {"stop_probability": 0.1, "memory": 1},
            "22 10",
            (1.0, -1.0),
            [0, 0, 1, 0, 0, 1, 0.048, 0.1, 0, 0, 0],
        ),
        (
            "tictactoe-v0",
            {},
            "89 91 29 94 59",
            (1.0, -1.0),
            [0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0],
        ),
    ],
)
def test_golden_trajectories(env_id, options, moves, scores, last_observation):
    """If one of these changes, the new behaviour needs a new id, and the old id must keep this one."""
    env = ipd_env.make(env_id, **options)
    match = ipd_env.play(env, "random", "random", seed=2026)
    assert " ".join(f"{first}{second}" for first, second in match.actions) == moves
    assert match.scores == scores
    assert env.encoder.encode(list(match.views(1))[-1]).tolist() == pytest.approx(last_observation, abs=1e-3)
