"""Nash equilibria, against known ones and against a search of every corner in fractions."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from open_spiel.python.algorithms.exploitability import nash_conv
from open_spiel.python.policy import TabularPolicy

import ipd_env
from ipd_baselines import UnsolvableError, equilibria


def listed(*arguments, **options):
    return [(first.tolist(), second.tolist()) for first, second in equilibria(*arguments, **options)]


def test_known_equilibria():
    assert listed(ipd_env.make("battle_of_the_sexes")) == [
        ([1, 0], [1, 0]),
        ([0, 1], [0, 1]),
        ([10 / 17, 7 / 17], [7 / 17, 10 / 17]),
    ]
    assert listed("rpsls") == [([0.2] * 5, [0.2] * 5)]
    assert listed("travellers_dilemma") == [([1] + [0] * 8,) * 2]
    assert len(listed(np.eye(6))) == 2**6 - 1


def test_costs_are_respected():
    defection, cooperation = [([0, 1], [0, 1])], [([1, 0], [1, 0])]
    assert listed(ipd_env.make("ipd", payoffs="prison").rules) == defection
    assert listed([[3, 0], [5, 1]], lower_is_better=True) == cooperation


def test_each_ordinal_game_has_one_or_three():
    counts = [len(equilibria(table)) for table in ipd_env.ordinal_games()]
    assert (counts.count(1), counts.count(3)) == (126, 18)


def determinant(rows):
    minors = ([row[:column] + row[column + 1 :] for row in rows[1:]] for column in range(len(rows)))
    return (
        sum((-1) ** at * rows[0][at] * determinant(minor) for at, minor in enumerate(minors)) if rows else 1
    )


def corners(gains):
    """Each mixture that is pinned down by ties among the replies, and the best replies to it."""
    found = {}
    for size in range(1, min(gains.shape) + 1):
        for used in combinations(range(gains.shape[1]), size):
            for tied in combinations(range(len(gains)), size):
                square = gains[np.ix_(tied, used)] + 10
                weights = [
                    determinant(np.where(np.arange(size) == at, 1, square).tolist()) for at in range(size)
                ]
                if determinant(square.tolist()) and sum(weights):
                    mixture = np.zeros(gains.shape[1], object)
                    mixture[list(used)] = [Fraction(weight, sum(weights)) for weight in weights]
                    earned = gains @ mixture
                    if min(mixture) >= 0 and earned[tied[0]] == max(earned):
                        found[tuple(mixture)] = set(np.flatnonzero(earned == max(earned)))
    return found


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(2, 4), st.integers(2, 4), st.sampled_from([2, 3, 50, 1]), st.integers(0, 10**6))
def test_every_corner_is_listed_once_whatever_the_ties(rows, columns, levels, seed):
    table = np.random.default_rng(seed).integers(0, levels, (rows, columns, 2))
    mine, theirs = corners(table[..., 1].T), corners(table[..., 0])
    expected = [
        (list(map(float, first)), list(map(float, second)))
        for first, replies in mine.items()
        for second, answers in theirs.items()
        if set(np.flatnonzero(first)) <= answers and set(np.flatnonzero(second)) <= replies
    ]
    assert sorted(listed(table)) == sorted(expected)


@pytest.mark.parametrize("shape", [(5, 5), (7, 4), (2, 32), (8, 8)])
def test_openspiel_finds_no_gain_in_deviating(shape):
    table = np.random.default_rng(0).normal(size=(*shape, 2))
    game = pyspiel.convert_to_turn_based(pyspiel.create_matrix_game(table[..., 0], table[..., 1]))
    found, policy = equilibria(table), TabularPolicy(game)
    assert len(found) % 2 == 1  # Wilson's oddness theorem
    for pair in found:
        for row, chances in zip(policy.action_probability_array, pair, strict=True):
            row[: len(chances)] = chances
        assert nash_conv(game, policy) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("game", "error", "message"),
    [
        (np.eye(32), UnsolvableError, "32 by 32 moves are left"),
        ([[1, 0, 0], [1 - 1e-13, 1, 0], [0, 0, 1]], UnsolvableError, "nearly tie"),
        ("tictactoe", ipd_env.InputError, "no payoff table"),
        ([[1, 2], [3]], ipd_env.InputError, "row"),
    ],
)
def test_what_cannot_be_listed_in_full_is_refused(game, error, message):
    with pytest.raises(error, match=message):
        equilibria(game)
