"""Best responses and minimax values against figures worked out by hand or published."""

import copy
import pickle
import statistics

import numpy as np
import pytest

import ipd_env
from ipd_baselines import MinimaxValues, Perfect, UnsolvableError, best_response
from ipd_env import COOPERATE, DEFECT, InputError, Setting, StateTable, View

TWIST = ipd_env.make("ipd", preset="prison_twist")


class Tabled:
    name = "tabled"

    def __init__(self, cuts, actions, successors):
        self._table = StateTable(np.array(cuts), np.array(actions), np.array(successors))

    def table(self, setting):
        return self._table

    def act(self, view):
        raise AssertionError("the solver reads the table alone")


def goes_to(state):
    return [[state] * 2] * 2


@pytest.mark.parametrize(
    ("opponent", "years"), [("always_cooperate", 0), ("always_defect", 71), ("tit_for_tat", 49), ("grim", 23)]
)
@pytest.mark.parametrize("seat", [0, 1])
def test_fewest_years_in_the_twist_game(opponent, years, seat):
    response = best_response(TWIST, opponent, seat=seat)
    players = [response.policy, opponent][:: -1 if seat else 1]
    assert (response.score, response.value) == (years, -years)
    assert ipd_env.play(TWIST, *players, seed=0).scores[seat] == years


def test_states_of_the_twist_game():
    values = MinimaxValues(TWIST)
    for round in range(50):
        for gap in range(-3 * round, 3 * round + 1, 3):
            position = values.at_gap(round, gap)
            assert set(position.strategy.values()) == {0, 1}
            if abs(gap) <= 30:
                assert position.value == (0 if gap in (0, 30, -30) else np.sign(gap))
            keeps = [move for move, value in position.move_values.items() if value == position.value]
            if gap in (0, 3, 27):
                assert keeps == [DEFECT if gap == 27 else COOPERATE]


def test_a_narrow_twist_has_no_saddle_point():
    # One step behind wins and two lose. From there C gets 1 or -1, and D gets 0 or 1.
    env = ipd_env.make("ipd", payoffs="prison", rounds=2, reward_twist=4)
    position = MinimaxValues(env).at_gap(1, 3)
    assert position.value == pytest.approx(1 / 3)
    assert position.strategy == pytest.approx({COOPERATE: 1 / 3, DEFECT: 2 / 3})
    assert set(position.move_values.values()) == {position.value}


@pytest.mark.parametrize(
    ("options", "opponent", "score"),
    [
        ({"rounds": 10_000}, "tit_for_tat", 3 * 9_999 + 5),
        ({"rounds": (1, 2)}, "always_cooperate", 7.5),
        ({"stop_probability": 0.01}, "grim", 300),
        ({"stop_probability": 0.00001}, "tit_for_tat", 300_000),
        # Betraying grim pays once the chance of going on is below (T - R) / (T - P).
        ({"stop_probability": 0.6}, "grim", 5 + 0.4 / 0.6),
        # One C puts the player behind for good, which earns the twist.
        ({"stop_probability": 0.05, "reward_twist": 10}, "always_defect", 19 + 10),
        ({"rounds": 10, "noise": 1}, "always_defect", 50),
    ],
)
def test_scores_worked_out_by_hand(options, opponent, score):
    assert best_response(ipd_env.make("ipd", **options), opponent).score == pytest.approx(score, rel=1e-10)


def test_a_long_endless_game_played_to_win():
    env = ipd_env.make("ipd", preset="prison_twist", rounds=None, stop_probability=0.02, objective="win")
    response = best_response(env, "always_cooperate")
    capped = ipd_env.make("ipd", preset="prison_twist", rounds=1_500, stop_probability=0.02, objective="win")
    assert response.value == pytest.approx(best_response(capped, "always_cooperate").value, abs=1e-10)


def test_payoffs_too_fine_for_64_bits_still_tie_exactly():
    payoffs = {"R": 1, "S": 3 + 1e-15, "T": 1e-30, "P": 2}
    env = ipd_env.make("ipd", preset="prison_twist", payoffs=payoffs, lower_is_better=True)
    assert best_response(env, "always_defect").score == pytest.approx(71)
    # Ten steps are now a shade over the twist of 30, so they lose where they drew.
    assert MinimaxValues(env).at_gap(49, 30).value == -1


def test_playing_to_win_takes_the_best_score_among_winning_lines():
    response = best_response(ipd_env.make("ipd", rounds=10, objective="win"), "tit_for_tat")
    assert (response.value, response.score) == (1, 32)


@pytest.mark.parametrize(
    ("game", "options", "opponent"),
    [
        ("ipd", {"preset": "prison_twist", "rounds": (5, 15), "noise": 0.1}, "generous_tit_for_tat"),
        ("ipd", {"stop_probability": 0.15, "noise": 0.1, "reward_twist": 6}, "contrite_tit_for_tat"),
        ("rps", {"rounds": 10}, "random"),
        ("tictactoe", {}, "minimax(error_rate=0.3)"),
    ],
)
def test_real_play_gets_the_expected_score(game, options, opponent):
    env, opponent = ipd_env.make(game, **options), ipd_env.make_policy(opponent)
    response = best_response(env, opponent)
    scores = [ipd_env.play(env, response.policy, opponent, seed).scores[0] for seed in range(1000)]
    assert statistics.mean(scores) == pytest.approx(
        response.score, abs=4 * statistics.stdev(scores) / 1000**0.5
    )


def test_tic_tac_toe_against_known_players():
    env = ipd_env.make("tictactoe")
    assert [best_response(env, "minimax", seat=seat).score for seat in (0, 1)] == [0, 0]
    assert [best_response(env, "first_free_cell", seat=seat).score for seat in (0, 1)] == [1, 1]
    assert best_response(env, "random").score == pytest.approx(191 / 192)


def test_a_subclass_that_plays_otherwise_is_not_solved_as_its_parent():
    class Careless(Perfect):
        def act(self, view):
            return view.legal_actions[0]

    for game in ("ipd", "tictactoe"):
        with pytest.raises(UnsolvableError):
            best_response(ipd_env.make(game), Careless())


def test_a_state_that_moves_do_not_reveal_is_not_used():
    # A hidden coin picks the second move: a solver that peeked would match it every time.
    opponent = Tabled(
        [[0.5, 1], [1, 1], [1, 1]],
        [[0, 0], [0, 0], [1, 1]],
        [[goes_to(1), goes_to(2)], [goes_to(1)] * 2, [goes_to(2)] * 2],
    )
    env = ipd_env.make("ipd", rounds=3, payoffs={"R": 1, "S": 0, "T": 0, "P": 1})
    assert best_response(env, opponent).score == 2.5


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"rounds": 10, "hide_horizon": True}, "knew the length (10 rounds). Players are told nothing"),
        ({"rounds": (5, 9)}, "never the drawn length"),
    ],
)
def test_the_result_says_what_the_solver_knew(options, phrase):
    assert phrase in best_response(ipd_env.make("ipd", **options), "grim").knowledge


MOODY = Tabled([[0.3, 1], [0.6, 1]], [[0, 1], [0, 1]], [[goes_to(0), goes_to(1)], [goes_to(1), goes_to(0)]])


@pytest.mark.parametrize(
    ("game", "options", "opponent", "reason"),
    [
        ("ipd", {}, lambda view: 0, "no finite state table"),
        ("tictactoe", {}, lambda view: 0, "chance of taking each cell"),
        ("ipd", {"rounds": 10**7}, "grim", "over the solver's 100,000"),
        ("ipd", {"rounds": 10_000, "tie_penalty": 1}, "grim", "positions"),
        ("ipd", {"stop_probability": 1e-5, "tie_penalty": 1}, "grim", "positions"),
        ("ipd", {"noise": 0.1}, MOODY, "tabled exactly: its moves don't reveal its state"),
    ],
)
def test_what_cannot_be_solved_is_refused(game, options, opponent, reason):
    with pytest.raises(UnsolvableError, match=reason):
        best_response(ipd_env.make(game, **options), opponent)


def test_the_policy_survives_copying_and_answers_any_opponent():
    policy = best_response(TWIST, "grim").policy
    expected = ipd_env.play(TWIST, policy, "random", seed=1).actions
    for twin in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        assert ipd_env.play(TWIST, twin, "random", seed=1).actions == expected


def test_the_policy_refuses_other_rules():
    policy = best_response(ipd_env.make("ipd", preset="hidden_horizon"), "grim").policy
    with pytest.raises(InputError, match="for other rules"):
        ipd_env.play(TWIST, policy, "grim")
    with pytest.raises(InputError, match="at most 10 rounds"):
        ipd_env.play(ipd_env.make("ipd", rounds=11, hide_horizon=True), policy, "grim")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: best_response(TWIST, "grim", seat=2), "seat must be 0 or 1"),
        (lambda: best_response("ipd", "grim"), "expected an environment"),
        (lambda: best_response(ipd_env.make("rps"), "grim"), "can't play rps"),
        (lambda: MinimaxValues(TWIST).at_gap(10, 4), "no match has a gap of 4"),
        (lambda: MinimaxValues(TWIST).at_gap(1, 6), "no match has a gap of 6"),
        (lambda: MinimaxValues(TWIST).at_gap(50, 0), "match is over"),
        (lambda: MinimaxValues(ipd_env.make("tictactoe")).at_gap(0, 0), "no score gap"),
        (
            lambda: MinimaxValues(TWIST).at(View.from_history(Setting(ipd_env.make("ipd").rules.public))),
            "other rules",
        ),
    ],
)
def test_bad_questions_name_the_cause(ask, message):
    with pytest.raises(InputError, match=message):
        ask()
