"""One program gives a plain policy, a batch actor and a table, and they are the same player."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ipd_env
from ipd_baselines import Strategy
from tests.baselines.forms import assert_forms_agree

CONSTANTS = st.sampled_from(["0", "1", "2", "3", "0.3", "2.5", "-1", "1e308"])
COUNTERS = st.sampled_from(["n", "move.number", "history.opponentDefectCount", "history.myCooperateStreak"])
OTHER_NUMBERS = st.sampled_from(
    [
        *("x", "move.remaining", "me.score", "opponent.score", "game.T", "history.opponentCooperateRate"),
        *("history.myDefectRate(3)", "history.opponentCooperateCount(2)", "history.opponentDefectCount(70)"),
    ]
)
MOVES = st.sampled_from(['"C"', '"D"', "m", "opponent.lastMove", "me.lastIntendedMove", "me.moveAgo(2)"])
COMPARISONS = st.sampled_from(["<", "<=", ">", ">=", "is", "is not"])


def shaped(template, *parts):
    return st.builds(template.format, *parts)


NUMBERS = st.recursive(
    CONSTANTS | COUNTERS | OTHER_NUMBERS,
    lambda inner: (
        shaped("({} {} {})", inner, st.sampled_from("+-*/%"), inner)
        | shaped("{}({}, {})", st.sampled_from(["min", "max"]), inner, inner)
        | shaped("{}({})", st.sampled_from(["abs", "floor", "-"]), inner)
    ),
    max_leaves=4,
)
CONDITIONS = st.recursive(
    st.one_of(
        st.sampled_from(["flag", "move.isFirst", "move.isLast", "true", "random(0.3)", "random(0.5)"]),
        shaped("random(0 + {})", NUMBERS),
        shaped("({} is {})", MOVES, MOVES),
        shaped("({} {} {})", NUMBERS, COMPARISONS, NUMBERS),
        shaped("({} {} {})", COUNTERS, COMPARISONS, CONSTANTS),
        shaped("({} {} {})", CONSTANTS, COMPARISONS, COUNTERS),
        shaped("({} % {} is 1)", COUNTERS, CONSTANTS),
    ),
    lambda inner: (
        shaped("({} {} {})", inner, st.sampled_from(["and", "or", "is"]), inner) | shaped("(not {})", inner)
    ),
    max_leaves=3,
)
ASSIGNMENTS = st.one_of(
    st.sampled_from(["n = n + 1", "n = n + 2", "n = 0", "n = n - 1"]),
    shaped("x = {}", NUMBERS),
    shaped("flag = {}", CONDITIONS),
    shaped("m = {}", MOVES),
)
BRANCHES = ASSIGNMENTS | shaped("play {}", MOVES)
STATEMENTS = st.one_of(
    ASSIGNMENTS,
    shaped("if {} then {} elsif {} then {} end", CONDITIONS, BRANCHES, CONDITIONS, BRANCHES),
    shaped("if {} then if {} then {} end else {} end", CONDITIONS, CONDITIONS, BRANCHES, BRANCHES),
)
PROGRAMS = shaped(
    'var n = 0 var x = 1 var flag = false var m = "D"\n{}\nif {} then defect else cooperate end',
    st.lists(STATEMENTS, max_size=3).map("\n".join),
    CONDITIONS,
)
RULES = st.fixed_dictionaries(
    {
        "rounds": st.sampled_from([9, (2, 14)]),
        "hide_horizon": st.booleans(),
        "payoffs": st.sampled_from(["axelrod", "prison", {"R": 0.3, "S": 0.1, "T": 0.7, "P": 0.2}]),
    }
)


@settings(max_examples=80)
@given(PROGRAMS, RULES)
def test_all_forms_of_a_random_program_agree(text, options):
    assert assert_forms_agree(Strategy(text), ipd_env.make(noise=0.2, **options), steps=20, size=4)


@pytest.mark.parametrize("operator", ["<", "<=", ">", ">=", "is", "is not"])
@pytest.mark.parametrize(
    "condition",
    ["move.number {} 3", "3 {} move.number", "n {} 4.5", "min(n, 3.5) {} 3.5", "n % 3 {} 1 or n is 7"],
)
def test_counters_are_clamped_only_where_that_changes_nothing(condition, operator):
    text = f"var n = -2  n = n + 1  if {condition.format(operator)} then defect else cooperate end"
    assert (
        assert_forms_agree(Strategy(text), ipd_env.make(rounds=20, hide_horizon=True), steps=20, size=2) == 2
    )


def test_windows_longer_than_a_machine_word():
    text = (
        'if (history.opponentDefectCount(70) % 2 is 0) is (me.moveAgo(64) is "C") then defect end cooperate'
    )
    assert assert_forms_agree(Strategy(text), ipd_env.make(rounds=80), steps=90, size=2)


def states(spec, **options):
    table = ipd_env.make_policy(spec).table(ipd_env.Setting(ipd_env.make(**options).rules.public))
    return table and len(table.cuts)


def test_table_sizes():
    assert all(states(name, hide_horizon=True) <= 5 for name in ipd_env.make_players("classics"))
    assert states("cycler_ccd", hide_horizon=True) == 3
    assert states("endgame_defector", rounds=50) == 99
    assert states("endgame_defector", rounds=50, hide_horizon=True) == states("tit_for_tat") == 2
    assert states("soft_majority", rounds=50) < 200
    assert states("soft_majority", hide_horizon=True) is None
