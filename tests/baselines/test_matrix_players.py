"""Players of any matrix game, against their definitions and known results."""

import numpy as np
import pytest

import ipd_env
from ipd_baselines import Strategy
from ipd_env import InputError, play
from tests.baselines.games import UNEVEN

LOPSIDED = [[(3, 30), (0, 50)], [(5, 0), (1, 10)]]


def moves(match, seat):
    return [actions[seat] for actions in match.actions]


def test_always_takes_a_name_before_an_index():
    env = ipd_env.make("travellers_dilemma", rounds=1)
    assert play(env, "always(move=5)", "always(move=1)").actions == [(3, 1)]
    env = ipd_env.make(UNEVEN, actions=[["up", "Option J"], ["x", "y", "z"]], rounds=1)
    assert play(env, "always(move=option j)", "always(move=2)").actions == [(1, 2)]
    for spec, message in [("always(move=z)", "from seat 0"), ("always(move=-1)", "index from 0 to 1")]:
        with pytest.raises(InputError, match=message):
            play(env, spec, "random")


def test_copycat_is_tit_for_tat():
    env = ipd_env.make("ipd", rounds=30, noise=0.2)
    assert play(env, "copycat", "random", 1).actions == play(env, "tit_for_tat", "random", 1).actions
    with pytest.raises(InputError, match="as many moves"):
        play(ipd_env.make(UNEVEN), "copycat", "random")


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.parametrize(("name", "memory"), [("best_reply", 1), ("fictitious_play", 99)])
def test_each_move_is_a_best_reply_to_what_was_seen(name, memory, costs, seat):
    table = np.random.default_rng(1).integers(0, 6, (3, 4, 2))
    env = ipd_env.make(table, rounds=40, noise=0.1, lower_is_better=costs)
    match = play(env, "random", name, 0) if seat else play(env, name, "random", 0)
    gains = (table[..., 1].T if seat else table[..., 0]) * (-1 if costs else 1)
    for round in range(1, 40):
        earned = gains[:, moves(match, 1 - seat)[:round][-memory:]].sum(axis=1)
        assert earned[match.intended[round][seat]] == earned.max()


@pytest.mark.parametrize("name", ["fictitious_play", "regret_matching"])
def test_average_play_nears_the_equilibrium_of_a_zero_sum_game(name):
    env = ipd_env.make([[(2, -2), (-1, 1)], [(-1, 1), (1, -1)]], rounds=3000)
    assert np.mean(play(env, name, name, 0).actions, axis=0) == pytest.approx([0.6, 0.6], abs=0.04)


def test_regret_matching_draws_in_proportion_to_regret():
    # Rock against paper: paper would have earned 1 more, and scissors 2 more.
    view = ipd_env.View.from_history(ipd_env.Setting(ipd_env.make("rps").rules.public), [0], [1])
    policy = ipd_env.make_policy("regret_matching")
    drawn = [policy.reset(seed) or policy.act(view) for seed in range(900)]
    assert np.bincount(drawn) / 900 == pytest.approx([0, 1 / 3, 2 / 3], abs=0.05)


@pytest.mark.parametrize(("discount", "defections"), [(0.8, 0.15), (0.0, 0.85)])
@pytest.mark.parametrize("payoffs", ["axelrod", "prison"])
def test_only_a_patient_q_learner_cooperates_with_tit_for_tat(discount, defections, payoffs):
    env = ipd_env.make("ipd", rounds=3000, payoffs=payoffs)
    match = play(env, f"q_learner(discount={discount}, exploration=0.3, learning_rate=0.5)", "tit_for_tat", 0)
    assert np.mean(moves(match, 0)[-1000:]) == pytest.approx(defections, abs=0.04)


def test_a_program_reads_its_own_seats_payoffs_and_both_true_scores():
    env = ipd_env.make(LOPSIDED, rounds=2)
    program = Strategy("if game.T > 10 and opponent.score < 4 and me.score > 20 then defect end cooperate")
    assert play(env, program, program).actions == [(0, 0), (0, 1)]


def test_zero_determinant_enforces_its_relation_in_an_asymmetric_dilemma():
    env = ipd_env.make(LOPSIDED, rounds=4000)
    own, other = np.array(play(env, "zero_determinant", "random", 0).scores) / 4000
    assert other - 10 == pytest.approx(0.5 * (own - 1), abs=1)
    with pytest.raises(InputError, match="can't"):
        play(env, "random", "zero_determinant")


def test_zero_determinant_enforces_its_relation_in_a_stag_hunt():
    match = play(ipd_env.make("stag_hunt", rounds=4000), "zero_determinant", "always", 0)
    own, other = np.array(match.scores) / 4000
    assert other - 2 == pytest.approx(0.5 * (own - 2), abs=0.05)
