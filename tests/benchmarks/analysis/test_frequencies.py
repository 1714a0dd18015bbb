import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import ipd_benchmarks as ipd
from ipd_env import InputError

RULES = {
    "always_defect": lambda own, other: 1,
    "tit_for_tat": lambda own, other: other[-1] if other else 0,
    "grim": lambda own, other: int(1 in other),
    "win_stay_lose_shift": lambda own, other: int(bool(own) and own[-1] != other[-1]),
}


def simulated(path, mixture, slips, matches=600, rounds=8):
    """Subjects who each follow one rule with a trembling hand, against an opponent who plays at random."""
    generator = random.Random(0)
    lines, followed = (
        ["match,player_a,player_b,move_a,move_b"],
        generator.choices(list(mixture), mixture.values(), k=matches),
    )
    for match, name in enumerate(followed):
        own, other = [], []
        for _ in range(rounds):
            own.append(RULES[name](own, other) ^ (generator.random() < slips))
            other.append(int(generator.random() < 0.35))
            lines.append(f"{match},subject,coin,{'CD'[own[-1]]},{'CD'[other[-1]]}")
    path.write_text("\n".join(lines))
    return ipd.import_log(path), Counter(followed)


@pytest.mark.parametrize(
    ("mixture", "slips"),
    [
        ({"tit_for_tat": 0.5, "always_defect": 0.3, "grim": 0.2}, 0.1),
        ({"win_stay_lose_shift": 0.7, "tit_for_tat": 0.3}, 0.15),
        ({"grim": 1}, 0),
    ],
)
def test_known_mixtures_are_recovered_from_noisy_play(tmp_path, mixture, slips):
    results, followed = simulated(tmp_path / "log.csv", mixture, slips)
    table = ipd.strategy_frequencies(results, players=["subject"], resamples=40).set_index("strategy")
    assert table["share"].to_dict() == pytest.approx(
        {name: followed[name] / 600 for name in table.index}, abs=0.04
    )
    assert table["accuracy"].iloc[0] == pytest.approx(1 - slips, abs=0.015)
    for name in mixture:
        assert table.loc[name, "ci_low"] - 1e-4 <= followed[name] / 600 <= table.loc[name, "ci_high"] + 1e-4


def test_the_games_own_noise_shows_only_in_executed_moves():
    results = ipd.tournament(["tit_for_tat", "random"], repetitions=30, rounds=100, noise=0.1)
    for moves, accuracy in (("intended", 1), ("executed", 0.9)):
        best = ipd.strategy_frequencies(results, players="tit_for_tat", moves=moves, resamples=5).iloc[0]
        assert (best["strategy"], best["share"]) == ("tit_for_tat", pytest.approx(1, abs=0.05))
        assert best["accuracy"] == pytest.approx(accuracy, abs=0.02)


def test_strategies_that_the_play_cannot_separate_are_named():
    results = ipd.tournament(["tit_for_tat", "always_cooperate"], rounds=10)
    table = ipd.strategy_frequencies(results, ["grim", "tit_for_tat", "always_defect"], ["tit_for_tat"])
    assert table[["strategy", "share", "same_as"]].to_numpy().tolist() == [
        ["grim", 0.5, "tit_for_tat"],
        ["tit_for_tat", 0.5, "grim"],
        ["always_defect", 0, ""],
    ]


def test_a_candidate_must_be_deterministic():
    with pytest.raises(InputError, match="random can't be a candidate"):
        ipd.strategy_frequencies(ipd.tournament(["grim", "random"], rounds=3), ["grim", "random"])


def test_by_player_each_subject_follows_one_strategy_in_all_its_matches(tmp_path):
    generator, lines, errors = random.Random(0), ["match,player_a,player_b,move_a,move_b"], {}
    candidates = ["tit_for_tat", "always_defect", "grim"]
    for subject, name in enumerate(["tit_for_tat"] * 5 + ["always_defect"] * 3 + ["grim"] * 2):
        errors[f"s{subject}"] = wrong = np.zeros(3)
        for match in range(6):
            own, other = [], []
            for _ in range(4):
                move = RULES[name](own, other) ^ (generator.random() < 0.1)
                wrong += [move != RULES[each](own, other) for each in candidates]
                own.append(move)
                other.append(generator.randrange(2))
                lines.append(f"{subject}-{match},s{subject},coin,{'CD'[move]},{'CD'[other[-1]]}")
    (tmp_path / "log.csv").write_text("\n".join(lines))
    results = ipd.import_log(tmp_path / "log.csv")
    table = ipd.strategy_frequencies(results, candidates, errors, unit="player", resamples=20)
    table, wrong = table.set_index("strategy").loc[candidates], np.array(list(errors.values()))

    def misfit(guess):
        accuracy = special.expit(guess[0])
        return -np.log(
            accuracy ** (24 - wrong) * (1 - accuracy) ** wrong @ special.softmax([0, *guess[1:]])
        ).sum()

    best = optimize.minimize(misfit, [1, 0, 0]).x
    assert table["share"].tolist() == pytest.approx(special.softmax([0, *best[1:]]), abs=1e-3)
    assert table["accuracy"].iloc[0] == pytest.approx(special.expit(best[0]), abs=1e-3)
    assert set(table["players"]) == {10} and (table["ci_low"] < table["ci_high"]).all()


def test_an_unnamed_partner_is_no_subject_and_no_winner(tmp_path):
    log = pd.DataFrame(
        {"id": [1, 1, 2, 2], "match": 1, "round": [1, 2, 1, 2], "a": [1, 0, 1, 1], "b": [0, 0, 1, 1]}
    )
    columns = {"player_a": "id", "player_b": "", "move_a": "a", "move_b": "b"}
    results = ipd.import_log(log, columns=columns, labels=[1, 0])
    assert set(ipd.strategy_frequencies(results, unit="player", resamples=2)["players"]) == {2}
    assert (
        "A log of 2 players, whose partners" in ipd.write_report(results, tmp_path / "log.html").read_text()
    )
