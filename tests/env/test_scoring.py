from fractions import Fraction

import pyspiel
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ipd_env
from tests.env.helpers import AGENTS, script, step
from tests.strategies import dilemma_options, seeds


@pytest.mark.parametrize(
    ("first", "second", "rounds", "raw", "final", "winner"),
    [
        ("always_defect", "always_defect", 50, (100, 100), (150, 150), None),
        ("always_cooperate", "always_cooperate", 50, (50, 50), (100, 100), None),
        ("tit_for_tat", "always_defect", 50, (101, 98), (71, 98), 0),
        ("always_cooperate", "always_defect", 50, (150, 0), (120, 0), 1),
        (script("C" * 10 + "D" * 40), "always_defect", 50, (110, 80), (80, 80), None),
        ("tit_for_tat", "always_defect", 10, (21, 18), (-9, 18), 0),
    ],
)
def test_published_settlements(first, second, rounds, raw, final, winner):
    match = ipd_env.play(ipd_env.make("ipd", preset="prison_twist", rounds=rounds), first, second, seed=0)
    assert (match.raw_scores, match.scores, match.winner) == (raw, final, winner)


def test_decimal_payoffs_tie_when_they_should():
    env = ipd_env.make("ipd", rounds=4, payoffs={"R": 0.1, "S": 0.2, "T": 0.7, "P": 0.3}, tie_penalty=1)
    assert sum([0.1, 0.2, 0.3, 0.7]) != sum([0.1, 0.7, 0.3, 0.2])
    match = ipd_env.play(env, script("CCDD"), script("CDDC"), seed=0)
    assert (match.raw_scores, match.scores, match.winner) == ((1.3, 1.3), (0.3, 0.3), None)


def meant(number):
    return Fraction(1, 3) if number == 1 / 3 else Fraction(str(number))


@given(dilemma_options, seeds, st.randoms(use_true_random=False))
def test_scores_and_rewards_follow_the_rules_as_written(options, seed, random):
    env = ipd_env.make("ipd", **options)
    env.reset(seed=seed)
    returns = dict.fromkeys(AGENTS, 0.0)
    while env.agents:
        observations, rewards, terminations, truncations, infos = step(env, *random.choices([0, 1], k=2))
        assert set(terminations.values()) == {not env.agents}
        assert set(truncations.values()) == {False}
        for agent in AGENTS:
            returns[agent] += rewards[agent]
            assert observations[agent] in env.observation_space(agent)
            assert (observations[agent] == env.encoder.encode(infos[agent]["view"])).all()

    table, sign = env.rules.options["payoffs"], -1 if options["lower_is_better"] else 1
    raw = []
    for agent in AGENTS:
        view = infos[agent]["view"]
        moves = zip(view.my_moves, view.opponent_moves, strict=True)
        raw.append(sum(meant(table["RSTP"[2 * own + other]]) for own, other in moves))
    final = list(raw)
    if raw[0] == raw[1]:
        final = [total - sign * meant(options["tie_penalty"]) for total in raw]
    else:
        final[min((0, 1), key=lambda seat: sign * raw[seat])] += sign * meant(options["reward_twist"])
    for seat, agent in enumerate(AGENTS):
        lead = sign * (final[seat] - final[1 - seat])
        outcome = (lead > 0) - (lead < 0)
        info = infos[agent]
        assert (info["raw_score"], info["score"], info["outcome"]) == (
            float(raw[seat]),
            float(final[seat]),
            outcome,
        )
        expected = outcome if options["objective"] == "win" else float(sign * final[seat])
        assert returns[agent] == pytest.approx(expected, abs=1e-9)


def test_winning_pays_only_at_the_end():
    env = ipd_env.make("ipd", rounds=3, objective="win")
    env.reset(seed=0)
    assert [step(env, 0, 1)[1]["player_1"] for _ in range(3)] == [0, 0, 1]


def test_rock_paper_scissors_pays_as_openspiel_does():
    reference, env = pyspiel.load_matrix_game("matrix_rps"), ipd_env.make("rps")
    env.reset(seed=0)
    for first in range(3):
        for second in range(3):
            rewards = step(env, first, second)[1]
            assert list(rewards.values()) == [
                reference.player_utility(seat, first, second) for seat in (0, 1)
            ]
