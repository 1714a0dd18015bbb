"""Rock-paper-scissors players, ours and OpenSpiel's."""

import ast
import ctypes

import numpy as np
import pytest

import ipd_env
from tests.baselines.forms import view_after

ROCK, PAPER, SCISSORS = range(3)


def play(first, second, seed=0, rounds=1000):
    return ipd_env.play(ipd_env.make("rps", rounds=rounds), first, second, seed)


def throws(spec, rounds):
    return [own for own, _ in play(spec, "random", rounds=rounds).actions]


def test_fixed_players():
    assert throws("constant(throw=scissors)", 3) == [SCISSORS] * 3
    assert throws("cycling(pattern=rrs)", 5) == [ROCK, ROCK, SCISSORS, ROCK, ROCK]
    assert np.bincount(throws("biased(rock=2, paper=0, scissors=6)", 4000)) / 4000 == pytest.approx(
        [0.25, 0, 0.75], abs=0.025
    )


def test_counting_players_beat_what_they_expect():
    view = view_after("R" * 8, "RRRRSPRS", game="rps")
    assert ipd_env.make_policy("frequency").act(view) == PAPER
    assert ipd_env.make_policy("markov").act(view) == SCISSORS
    assert play("markov(order=2)", "cycling(pattern=RRPPSS)").scores[0] > 980


def test_the_ensemble_exploits_our_other_players():
    for opponent, least in [
        ("cycling(pattern=RRPSPSSRP)", 950),
        ("frequency", 300),
        ("markov", 300),
        ("biased", 100),
    ]:
        assert play("ensemble", opponent).scores[0] > least


@pytest.mark.integration
def test_the_ensemble_scores_200_against_the_roshambo_bots():
    """One match a bot understates the aggregate, because the worst single match is mostly bad luck."""
    returns = [play("ensemble", bot).scores[0] for bot in ipd_env.make_players("roshambo").values()]
    assert len(returns) == 43
    assert np.mean(returns) + min(returns) >= 200


def test_every_bot_repeats_from_a_seed():
    for name, bot in ipd_env.make_players("roshambo").items():
        assert (
            play(bot, "openspiel:randbot", 5, 120).actions == play(name, "openspiel:randbot", 5, 120).actions
        )


def test_bots_draw_from_their_own_streams():
    c_library = ctypes.CDLL(None)
    c_library.srandom(1)
    expected = c_library.random()
    c_library.srandom(1)
    against_bot = [own for own, _ in play("openspiel:randbot", "openspiel:randbot", rounds=50).actions]
    assert c_library.random() == expected
    assert against_bot == throws("openspiel:randbot", 50)
    assert against_bot != [own for own, _ in play("openspiel:randbot", "random", seed=1, rounds=50).actions]


def test_a_bot_plays_past_its_thousand_throws_and_never_learns_the_length():
    assert throws("openspiel:greenberg", 2100)[:30] == throws("openspiel:greenberg", 30)


def test_a_misspelt_bot():
    with pytest.raises(ipd_env.InputError, match="Did you mean 'greenberg'"):
        ipd_env.make_policy("openspiel:greenburg")


@pytest.mark.integration
def test_bots_reproduce_the_published_table(public_data):
    rows = sorted(map(ast.literal_eval, (public_data / "rps_bot_table.txt").read_text().splitlines()))
    for index in np.random.default_rng(0).choice(len(rows), 16, replace=False):
        first, second, published = rows[index]
        returns = [play(f"openspiel:{first}", f"openspiel:{second}", seed).scores[0] for seed in range(12)]
        error = np.std(returns, ddof=1) / np.sqrt(len(returns))
        assert abs(np.mean(returns) - published) <= 4 * error + 0.5, rows[index]
