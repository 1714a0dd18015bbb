import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, softmax

import ipd_benchmarks as ipd
from ipd_env import InputError

HAWK_DOVE = pd.DataFrame([[-2, 2], [0, 1]], ["hawk", "dove"], ["hawk", "dove"])


def constant(*payoffs):
    return [[payoff] * len(payoffs) for payoff in payoffs]


def test_a_constant_advantage_spreads_along_the_logistic_curve():
    shares = ipd.replicator(constant(-1, -1.5), {0: 1, 1: 9}, time=20)
    assert shares[0].tolist() == pytest.approx(expit(np.log(1 / 9) + 0.5 * shares.index.to_numpy()), abs=1e-6)


def test_hawks_settle_at_value_over_cost():
    assert ipd.replicator(HAWK_DOVE).iloc[-1].to_dict() == pytest.approx({"hawk": 1 / 3, "dove": 2 / 3})


def test_rock_paper_scissors_keeps_the_product_of_its_shares():
    shares = ipd.replicator([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], {0: 0.6, 1: 0.3, 2: 0.1})
    assert shares.prod(axis=1).tolist() == pytest.approx([0.018] * len(shares), rel=1e-5)
    assert shares[0].min() < 0.15


@pytest.mark.parametrize("advantage", [0.05, -0.3, 2])
def test_fixation_under_constant_selection_has_its_closed_form(advantage):
    chances = ipd.fixation_probabilities(constant(advantage - 7, -7), population=30, selection=0.5)
    ratio = np.exp(0.5 * advantage)
    assert chances.loc[0, 1] == pytest.approx((1 - 1 / ratio) / (1 - ratio**-30))
    assert chances.loc[0, 0] == pytest.approx(1 / 30)


@given(arrays(float, (2, 2), elements=st.floats(-2, 2)), st.integers(2, 7))
def test_fixation_agrees_with_the_solved_markov_chain(payoffs, size):
    chain = np.zeros((size + 1, size + 1))
    for mutants in range(1, size):
        counts = np.array([mutants, size - mutants])
        births = counts * np.exp((payoffs @ counts - payoffs.diagonal()) / (size - 1))
        up, down = births / births.sum() * counts[::-1] / size
        chain[mutants, mutants - 1 : mutants + 2] = down, 1 - up - down, up
    absorbed = np.linalg.solve(np.eye(size - 1) - chain[1:-1, 1:-1], chain[1:-1, -1])
    assert ipd.fixation_probabilities(payoffs, population=size).loc[0, 1] == pytest.approx(
        absorbed[0], rel=1e-6
    )


def test_simulated_populations_fix_as_often_as_the_exact_chance():
    runs = [
        ipd.moran(HAWK_DOVE, {"hawk": 1, "dove": 3}, population=4, generations=40, seed=seed)
        for seed in range(400)
    ]
    assert {run["hawk"].iloc[0] for run in runs} == {1}
    exact = ipd.fixation_probabilities(HAWK_DOVE, population=4).loc["hawk", "dove"]
    assert np.mean([run["hawk"].iloc[-1] == 4 for run in runs]) == pytest.approx(exact, abs=0.07)


def test_with_mutation_the_population_has_its_stationary_mean():
    size, mutation, counts = 6, 0.2, np.arange(7)
    born = (1 - mutation) * counts * np.e / (counts * np.e + size - counts) + mutation / 2
    up, down = born * (size - counts) / size, (1 - born) * counts / size
    weights = np.cumprod([1, *(up[:-1] / down[1:])])
    run = ipd.moran(constant(1, 0), population=size, mutation=mutation, generations=3_000)
    assert run[0].mean() == pytest.approx(weights @ counts / weights.sum(), abs=0.12)
    assert set(run.sum(axis=1)) == {size}


@pytest.mark.parametrize("payoffs", [(0.03, 0.01, -0.02), (0, -500, -0.01)])
def test_long_run_shares_under_constant_selection_are_a_softmax(payoffs):
    shares = ipd.long_run_shares(constant(*payoffs), population=50).set_index("player")["share"].sort_index()
    assert shares.tolist() == pytest.approx(softmax(49 * np.array(payoffs)))


def test_years_in_prison_evolve_like_the_same_points_negated():
    players = ["always_cooperate", "always_defect", "tit_for_tat"]
    years = ipd.tournament(players, payoffs="prison", rounds=10, repetitions=1, self_play=True)
    points = -ipd.payoff_matrix(years, per_round=True)
    pd.testing.assert_frame_equal(ipd.fixation_probabilities(years), ipd.fixation_probabilities(points))
    final = ipd.replicator(years, {"always_cooperate": 9, "always_defect": 1}).iloc[-1]
    assert final["always_defect"] == pytest.approx(1)


def test_missing_self_play_is_played_for_scripted_players_and_never_guessed_for_others():
    def chances(players, **options):
        table = ipd.fixation_probabilities(ipd.tournament(players, rounds=10, noise=0.1, seed=3, **options))
        return table.sort_index().sort_index(axis=1)

    pd.testing.assert_frame_equal(chances(["random", "grim"]), chances(["random", "grim"], self_play=True))
    with pytest.raises(InputError, match="mine against itself: play the run with self_play=True"):
        chances({"mine": lambda view: 0, "grim": "grim"})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ipd.replicator([[1, 2, 3], [4, 5, 6]]), "same players"),
        (lambda: ipd.replicator(HAWK_DOVE, {"hawks": 1}), "Did you mean 'hawk'"),
        (lambda: ipd.moran(HAWK_DOVE, mutation=2), "mutation"),
        (lambda: ipd.moran(HAWK_DOVE, generations=10**9), "generations"),
        (lambda: ipd.fixation_probabilities(HAWK_DOVE, population=1), "at least 2"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


@pytest.mark.parametrize("options", [{"stop_probability": 0.1}, {"rounds": (3, 30)}])
@pytest.mark.parametrize(("self_play", "repetitions"), [(True, 10), (False, 2)])
def test_the_luck_of_lengths_is_not_selected_on(options, self_play, repetitions):
    players = ["tit_for_tat", "grim", "always_cooperate", "win_stay_lose_shift"]
    results = ipd.tournament(players, repetitions=repetitions, self_play=self_play, **options)
    assert ipd.long_run_shares(results)["share"].tolist() == pytest.approx([0.25] * 4)
    assert ipd.replicator(results).iloc[-1].tolist() == pytest.approx([0.25] * 4)


def test_a_first_rounds_loss_is_spread_over_the_expected_length():
    players = ["tit_for_tat", "grim", "always_defect"]
    results = ipd.tournament(players, stop_probability=0.1)
    exact = pd.DataFrame([[3, 3, 0.9], [3, 3, 0.9], [1.4, 1.4, 1]], players, players)
    found = ipd.fixation_probabilities(results).loc[players, players]
    assert found.to_numpy() == pytest.approx(ipd.fixation_probabilities(exact).to_numpy())
