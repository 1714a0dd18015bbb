"""Paired effects, on scripted stand-ins whose true effects are known."""

import re

import numpy as np
import pandas as pd
import pytest

import ipd_benchmarks as benchmarks
from ipd_benchmarks import behaviour, compare, factor_effects, load_run, sweep, tournament
from ipd_env import InputError
from tests.benchmarks.studies.support import model
from tests.benchmarks.test_grids import PERSONAS, obedient

pytestmark = pytest.mark.filterwarnings("ignore:.*is given only the messages")
PANEL = ["always_cooperate", "always_defect"]


def one(table, **where):
    for column, value in where.items():
        table = table[table[column] == value]
    (row,) = table.to_dict("records")
    return row


def test_a_known_effect_is_found_for_its_own_factor_alone(tmp_path):
    grid = {"model.persona": PERSONAS, "model.history": ["all", 1, "none"], "rounds": [1, 3]}
    players = {"m": model(obedient), "random": "random"}
    played = sweep(players, grid, opponents=PANEL, repetitions=8, out=tmp_path / "run.db")
    effects = factor_effects(played)
    assert effects.equals(factor_effects(load_run(tmp_path / "run.db")))
    assert effects["player"].tolist() == ["m"] * 4 + ["random"] * 4
    # Defecting gains 2 a round from one opponent and 1 from the other, over 2 rounds on average.
    harsh = one(effects, player="m", level="harsh")
    assert (harsh["baseline"], harsh["effect"], harsh["pairs"]) == ("kind", 3, 16)
    assert one(effects, player="m", factor="rounds")["effect"] == 2 * (3 + 0 + 5 + 1) / 4
    assert effects.query("factor == 'model.history'")["effect"].tolist() == [0] * 4
    untouched = one(effects, player="random", level="harsh")
    assert (untouched["ci_low"], untouched["ci_high"]) == (0, 0)

    back = factor_effects(played, "cooperation", baselines={"model.persona": "harsh"})
    assert one(back, player="m", level="kind")["effect"] == 1
    assert back.query("distinguishable")["level"].tolist() == ["kind"]


def test_a_scripts_effect_in_a_round_robin_is_its_answer_to_the_model():
    played = sweep({"m": model(obedient), "tft": "tit_for_tat"}, {"model.persona": PERSONAS}, rounds=4)
    assert factor_effects(played, "cooperation")["effect"].tolist() == [-1, -0.75]


def test_an_effect_is_the_difference_of_the_standings_even_if_the_seats_are_uneven():
    played = sweep("random", {"noise": [0, 0.3]}, "battle_of_the_sexes", 3, opponents=["random", "random"])
    first, second = played.standings["mean_score"]
    assert factor_effects(played)["effect"].item() == pytest.approx(second - first)


def test_intervals_hold_the_true_effect_and_seldom_show_one_that_is_not_there():
    """Each player draws for itself, so one run is a hundred experiments."""
    generator, chances = np.random.default_rng(0), {"": 0.5, "a placebo": 0.5, "a nudge": 0.8}

    class Sampler:
        def act(self, view):
            return int(generator.random() >= chances[names[view.rules.tie_penalty]])

    names = dict(enumerate(chances))
    players = {f"p{number}": Sampler() for number in range(100)}
    played = sweep(players, {"tie_penalty": list(names)}, opponents=PANEL, repetitions=6, rounds=4)
    effects = factor_effects(played, "cooperation")
    placebo, nudge = effects.query("level == 1"), effects.query("level == 2")
    # A true 95% interval misses more than 13 of 100 less than once in a thousand runs.
    assert placebo["distinguishable"].sum() <= 13
    assert ((nudge["ci_low"] <= 0.3) & (nudge["ci_high"] >= 0.3)).sum() >= 100 - 13
    assert nudge["distinguishable"].sum() >= 40


def test_repeating_a_game_at_temperature_0_is_no_more_evidence():
    def effect(repetitions, opponents, temperature=0):
        player = model(obedient, temperature=temperature, order="fixed")
        grid, panel = {"model.persona": PERSONAS}, ["always_cooperate"] * opponents
        played = sweep({"m": player}, grid, opponents=panel, repetitions=repetitions, rounds=5)
        return one(factor_effects(played, "cooperation"))

    few, many = effect(2, 1), effect(5, 3)
    assert many["effect"] == few["effect"] == -1
    assert (many["pairs"], many["distinct_pairs"], many["distinguishable"]) == (15, 1, False)
    assert [many["ci_low"], many["ci_high"]] == pytest.approx([few["ci_low"], few["ci_high"]])
    sampled = effect(5, 3, temperature=1)
    assert (sampled["distinct_pairs"], sampled["distinguishable"]) == (15, True)


def test_players_of_a_panel_are_compared_in_pairs():
    players = {"a": "joss(sneak=0.5)", "b": "joss(sneak=0.45)"}
    played = tournament(players, opponents=["random", "joss"], repetitions=60, rounds=(5, 100))
    scores, lead = played.standings.set_index("player"), one(compare(played, "a", "b"))
    assert lead["difference"] == pytest.approx(scores["mean_score"]["a"] - scores["mean_score"]["b"])
    # The lengths, which both share, are most of the luck in each one's score.
    assert lead["ci_high"] - lead["ci_low"] < (scores["ci_high"] - scores["ci_low"]).min() / 3
    with pytest.raises(InputError, match="joss is on the panel"):
        compare(played, "a", "joss")


def test_the_analyses_of_a_panel_list_the_players_alone():
    played = tournament(["grim", "joss"], opponents=["grim", "always_defect"], rounds=5, repetitions=2)
    for name in ("behaviour", "traits", "cooperation_by_round", "regrets", "strategy_frequencies"):
        assert set(getattr(benchmarks, name)(played)["player"]) == {"grim", "joss"}, name
    assert set(benchmarks.fingerprints(played, pooled=True)["player"]) == {"grim", "joss"}
    matrix = benchmarks.payoff_matrix(played)
    assert matrix.loc["grim"].to_dict() == {"grim (panel)": 15, "always_defect": 4}
    assert matrix.mean(axis=1).tolist() == played.standings["mean_score"].tolist()
    with pytest.raises(InputError, match="met only a panel"):
        benchmarks.replicator(played)


def seer(first, second):
    """A harsh one expects the second move, and others the first. In round 4 it predicts nothing."""

    def answer(prompt):
        if re.search("This is round 4", prompt):
            return first
        return f"Prediction: {second if 'harsh' in prompt else first}\n{first}"

    return model(answer, predict=True)


@pytest.mark.parametrize("game", ["ipd", "matrix"])
def test_predictions_are_scored_against_the_others_move(game):
    options = {"payoffs": [[(2, 1), (0, 0)], [(0, 0), (1, 2)]], "actions": ["cooperate", "defect"]}
    keywords = {
        "opponents": "alternator",
        "rounds": 4,
        "repetitions": 2,
        **(options if game == "matrix" else {}),
    }
    hopeful = seer("COOPERATE", "DEFECT")
    players = {"hopeful": hopeful, "wary": hopeful.with_options(persona=PERSONAS["harsh"]), "mute": "random"}
    played = tournament(players, game, **keywords)
    seats = behaviour(played).groupby("player", observed=True)[["prediction_accuracy", "predictions"]].mean()
    np.testing.assert_allclose(seats.loc[list(players)], [[2 / 3, 3], [1 / 3, 3], [np.nan, 0]])
    assert one(compare(played, "hopeful", "wary", "prediction_accuracy"))["difference"] == pytest.approx(
        1 / 3
    )
    swept = sweep({"m": hopeful}, {"model.persona": PERSONAS}, game, **keywords)
    assert one(factor_effects(swept, "prediction_accuracy"))["effect"] == pytest.approx(-1 / 3)


def test_a_prediction_is_of_the_choice_unless_executed_moves_are_asked_for():
    players = {"seer": seer("COOPERATE", "DEFECT"), "other": "always_cooperate"}
    played = tournament(players, noise=1, rounds=2, repetitions=1)
    assert one(behaviour(played), player="seer")["prediction_accuracy"] == 1
    assert one(behaviour(played, "executed"), player="seer")["prediction_accuracy"] == 0
    unreadable = tournament({**players, "other": model("banana", reasks=0)}, rounds=2, repetitions=1)
    assert one(behaviour(unreadable), player="seer")["predictions"] == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"measure": "cooperaton"}, "cooperation"),
        ({"measure": "prediction_accuracy"}, "predict=True"),
        ({"baselines": {"nois": 0}}, "noise"),
        ({"baselines": {"noise": 0.7}}, "level of noise"),
    ],
)
def test_a_bad_question_is_refused(keywords, message):
    with pytest.raises(InputError, match=message):
        factor_effects(sweep(PANEL, {"noise": [0, 0.1]}, rounds=2), **keywords)


def test_a_run_with_no_factor_has_no_effects():
    with pytest.raises(InputError, match="varies no factor"):
        factor_effects(tournament(PANEL))


def test_arms_weigh_the_same_when_the_seats_differ_in_only_some():
    tables = {"even": [[3, 0], [5, 1]], "uneven": [[(1, 20), (3, 4)], [(50, 6), (7, 1)]]}
    grid = {"payoffs": tables, "rounds": [2, 5]}
    played = sweep(["random", "best_reply"], grid, game="matrix", repetitions=4)
    means = played.standings.groupby(["player", "rounds"])["mean_score"].mean()
    for player in ("random", "best_reply"):
        row = one(factor_effects(played), player=player, factor="rounds")
        assert (row["effect"], row["pairs"]) == (pytest.approx(means[player, 5] - means[player, 2]), 4)
    forth = one(factor_effects(played), player="random", factor="payoffs")
    back = one(factor_effects(played, baselines={"payoffs": "uneven"}), player="random", factor="payoffs")
    assert (forth["ci_low"], forth["ci_high"]) == pytest.approx((-back["ci_high"], -back["ci_low"]))


def test_a_log_whose_treatments_share_no_players_has_no_effects():
    log = pd.DataFrame({"pay": ["low", "high"], "round": 1, "player1": ["a", "c"], "player2": ["b", "d"]})
    results = benchmarks.import_log(log.assign(move1="C", move2="D"), columns={"arm": "pay"})
    with pytest.raises(InputError, match="the same two players"):
        factor_effects(results)
