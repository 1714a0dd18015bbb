import numpy as np
import pytest
from scipy import stats

import ipd_benchmarks as ipd
from ipd_env import InputError
from ipd_llm_policies import LLMPolicy, Reply


def test_matrices_hold_the_scores_and_wins_of_the_worked_prison_games():
    results = ipd.tournament(
        ["tit_for_tat", "always_defect", "always_cooperate"], preset="prison_twist", repetitions=2
    )
    years, wins = ipd.payoff_matrix(results), ipd.win_matrix(results)
    assert years.index.tolist() == results.standings["player"].tolist()
    assert (years.loc["tit_for_tat", "always_defect"], years.loc["always_defect", "tit_for_tat"]) == (71, 98)
    assert (wins.loc["tit_for_tat", "always_defect"], wins.loc["always_cooperate", "always_defect"]) == (1, 0)
    assert ipd.payoff_matrix(results, per_round=True).loc["tit_for_tat", "always_cooperate"] == 2
    assert np.isnan(np.diag(years)).all()


def test_a_matrix_needs_one_arm():
    results = ipd.sweep(["grim", "random"], {"noise": [0, 0.1]}, rounds=3)
    with pytest.raises(InputError, match=r"results\.arm"):
        ipd.payoff_matrix(results)
    assert ipd.payoff_matrix(results.arm("noise=0")).shape == (2, 2)


def test_two_players_who_met_only_each_other_are_compared_in_pairs():
    results = ipd.tournament(["random", "tit_for_tat"], repetitions=12, rounds=20)
    gaps = [
        m.scores[m.players.index("random")] - m.scores[m.players.index("tit_for_tat")]
        for m in map(results.match, range(12))
    ]
    row = ipd.compare(results, "random", "tit_for_tat").iloc[0]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(
        tuple(stats.ttest_1samp(gaps, 0).confidence_interval())
    )


@pytest.mark.parametrize(
    "options", [{"self_play": True}, {"repetitions": 1}, {"game": "tictactoe", "repetitions": 5}]
)
def test_a_difference_is_that_of_the_standings(options):
    results = ipd.tournament(["random"] * 4, **options)
    means = results.standings.set_index("player")["mean_score"]
    row = ipd.compare(results, "random#2", "random").iloc[0]
    assert row["difference"] == pytest.approx(means["random#2"] - means["random"])
    assert row["ci_low"] < row["difference"] < row["ci_high"]


def test_equal_players_are_seldom_told_apart():
    runs = (ipd.tournament(["random"] * 3, repetitions=6, rounds=10, seed=seed) for seed in range(60))
    rows = [ipd.compare(results, "random", "random#2").iloc[0] for results in runs]
    assert sum(row["distinguishable"] for row in rows) <= 7
    assert {row["verdict"] for row in rows if not row["distinguishable"]} == {
        "random and random#2 can't be told apart"
    }


def test_a_verdict_knows_when_lower_is_better():
    results = ipd.tournament(["always_cooperate", "always_defect"], payoffs="prison", repetitions=2)
    assert ipd.compare(results, "always_cooperate", "always_defect")["verdict"].tolist() == [
        "always_defect did better than always_cooperate"
    ]
    assert ipd.compare(results, "always_cooperate", "always_defect", "cooperation")[
        "difference"
    ].tolist() == [1]


@pytest.mark.parametrize(
    ("player", "options", "exact"),
    [
        ("always_defect", {}, True),
        ("always_defect", {"noise": 1e-9}, False),
        (LLMPolicy(lambda messages: "DEFECT"), {}, False),
    ],
)
def test_repetitions_that_may_have_agreed_by_luck_are_not_called_exact(player, options, exact):
    results = ipd.tournament({"mean": player, "grim": "grim"}, rounds=2, repetitions=3, **options)
    comparison = ipd.compare(results, "mean", "grim")
    assert results.standings.eval("ci_high == ci_low" if exact else "ci_high > ci_low").all()
    widths = [table.eval("ci_high - ci_low") for table in (comparison, ipd.regrets(results))]
    widths += [ipd.traits(results).eval("nice_ci_high - nice_ci_low")]
    for width in widths:
        assert len(width) and ((width == 0) if exact else (width > 0)).all()
    assert comparison["distinguishable"].item() == exact


def test_standings_bound_a_score_whose_matches_all_agree():
    # Ten draws leave room for other results in 30.85% of games: Clopper and Pearson's bound for 0 of 10.
    table = ipd.tournament(["minimax", "minimax"], game="tictactoe", repetitions=10).standings
    assert table[["ci_low", "ci_high"]].to_numpy() == pytest.approx(
        np.array([[-0.3085, 0.3085]] * 2), abs=1e-4
    )


def test_an_interval_holds_only_scores_that_can_occur():
    rules = {"rounds": 3, "payoffs": "prison", "reward_twist": 2, "tie_penalty": 1}
    runs = [ipd.tournament(["random"] * 2, repetitions=2, seed=seed, **rules).standings for seed in range(3)]
    assert min(run["ci_low"].min() for run in runs) == 0 - 2
    assert max(run["ci_high"].max() for run in runs) == 9 + 1


@pytest.mark.parametrize("keep_moves", [True, False])
def test_standings_on_a_board_count_forfeits(keep_moves):
    players = {"stubborn": lambda view: 0 if view.round % 2 == view.seat else 9, "first": "first_free_cell"}
    results = ipd.tournament({**players, "minimax": "minimax"}, "tictactoe", 4, keep_moves=keep_moves)
    table = results.standings.set_index("player")
    assert table["forfeits"].to_dict() == {"minimax": 0, "first": 0, "stubborn": 8}
    assert table.loc["first", "losses"] > 0


def test_no_throw_is_regretted_against_a_random_opponent():
    assert ipd.regrets(ipd.tournament(["random"] * 2, "rps", 2, rounds=5))["regret"].tolist() == [0, 0]


def test_regret_is_the_distance_from_the_best_response():
    results = ipd.tournament(["always_defect", "tit_for_tat"], rounds=10, repetitions=2)
    table = ipd.regrets(results).set_index("player")
    # Against tit-for-tat the best is 9 × 3 + 5, and defecting gets 5 + 9. The other way it is 10 and 9.
    assert table["regret"].to_dict() == pytest.approx({"always_defect": 32 - 14, "tit_for_tat": 1})
    assert set(table["yardstick"]) == {"best response"}


def test_regret_in_an_asymmetric_game_weighs_both_seats():
    players = {"first": "always(move=0)", "second": "always(move=1)"}
    table = ipd.regrets(
        ipd.tournament(players, "matrix", 3, payoffs=[[(10, 7), (0, 0)], [(0, 0), (7, 10)]], rounds=2)
    )
    # Giving way would pay 7 a round in one seat, and 10 in the other.
    assert table[["regret", "ci_low", "ci_high"]].to_numpy() == pytest.approx(np.full((2, 3), 17))


def test_regret_can_pass_one_games_worth_when_both_players_blunder():
    results = ipd.tournament(["random"] * 2, "python:examples.nim:Nim", 8)
    table = ipd.regrets(results)
    assert (table["regret"] > 2).all() and (table["ci_high"] > table["regret"]).all()


def test_on_a_board_regret_is_by_minimax():
    table = ipd.regrets(ipd.tournament(["minimax", "first_free_cell"], "tictactoe", 4)).set_index("player")
    assert table.loc["minimax", ["regret", "blunders"]].tolist() == [0, 0]
    assert table.loc["first_free_cell", "blunders"] >= 4


def test_an_opponent_is_known_by_its_description_and_never_by_its_name(tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('this was run')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    players = {"python:trap:player": lambda view: 0, "tit_for_tat": lambda view: 1, "renamed": "grim"}
    ipd.tournament(players, rounds=5, repetitions=1, out="run.db")
    table = ipd.regrets(ipd.load_run("run.db"))
    assert dict(zip(table["player"], table["opponents"], strict=True)) == {
        "python:trap:player": 1,
        "tit_for_tat": 1,
    }
    assert ipd.write_report("run.db").exists()


def test_costs_add_up_each_models_calls():
    def wavering(messages):
        first_try = messages[-2]["role"] != "assistant"
        return Reply("hmm" if first_try else "DEFECT", input_tokens=100, output_tokens=2, cost=0.25)

    players = {"wavering": LLMPolicy(wavering), "mute": LLMPolicy(lambda messages: "", reasks=0)}
    table = ipd.costs(ipd.tournament(players, repetitions=2, rounds=3)).set_index("player")
    columns = ["calls", "input_tokens", "output_tokens", "cost", "invalid_rate", "fallback_moves"]
    assert table.loc["wavering", columns].tolist() == [12, 1200, 24, 3, 0.5, 0]
    assert table.loc["mute", ["invalid_rate", "fallback_moves", "unpriced_calls"]].tolist() == [1, 6, 6]
    assert np.isnan(table.loc["mute", "cost"])
