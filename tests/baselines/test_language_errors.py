"""Faulty programs get a place, a cause and a suggestion, and nothing else ever escapes."""

import pickle
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ipd_env
from ipd_baselines import Strategy, StrategyError, check_strategy
from ipd_baselines._library import CATALOG

FAULTS = [
    ("", 1, 1, "no move", "cooperate"),
    ("# a comment\n  cooprate", 2, 3, "not a statement", "'cooperate'"),
    ("if move.isFirst cooperate end", 1, 17, "unexpected", "'then'"),
    ("if true then defect\r\nelif false then defect end", 2, 1, "'elif'", "'elsif'"),
    ("if true then defect\nelse if false then defect else defect end", 1, 1, "no 'end'", "'elsif'"),
    ("if true then defect else defect end if", 1, 39, "stops short", "'end' alone"),
    ("if true then defect else defect end end", 1, 37, "unexpected 'end'", "no open 'if'"),
    ("if move.number = 3 then defect end defect", 1, 16, "unexpected '='", "'is'"),
    ("if true && true then defect end defect", 1, 9, "'&'", "'and'"),
    ("if random(20%) then defect end defect", 1, 14, "unexpected", "decimal"),
    ("if random(20) then defect end defect", 1, 11, "above 1", "random(0.2)"),
    ("if move.isFrist then defect end defect", 1, 4, "unknown name", "move.isFirst"),
    ("play opponent_last_move", 1, 6, "unknown name", "opponent.lastMove"),
    ("play __import__('os')", 1, 6, "unknown name", "Declare"),
    ("play me.score.__class__", 1, 6, "unknown name", "me."),
    ("play D", 1, 6, "unknown name", '"D"'),
    ('play "maybe"', 1, 6, "not a move", '"C"'),
    ("play move.number", 1, 6, "a number where a move", '"C"'),
    ("if me.lastMove then defect end defect", 1, 4, "a move where a condition", "Compare"),
    ("play opponent.moveAgo(move.number)", 1, 23, "fixed whole number", "moveAgo(2)"),
    ("play opponent.moveAgo(10001)", 1, 23, "10,000", "moveAgo(2)"),
    ("if move.isFirst then cooperate end", 1, 1, "no move is made", "else"),
    ("if true then\n  if false then defect end\nelse defect end", 2, 3, "no move is made", "else"),
    ("var n = 0\nif true then n = 1 else defect end", 2, 14, "no move follows", "cooperate"),
    ("var n = 0\ndefect\nn = 1", 3, 1, "never runs", "before the move"),
    ("var count = 0\ncont = 1 defect", 2, 1, "unknown variable", "count"),
    ("var n = 0\nn += 1 defect", 2, 1, "not a statement", "n = n + 1"),
    ("var n = 0\nn = true defect", 2, 5, "a condition where a number", "number"),
    ("var n = move.number defect", 1, 9, "fixed before the match", "assign"),
    ("var n = 0 var N = 1 defect", 1, 15, "not free", "new name"),
    ("param p = 1\np = 2 defect", 2, 1, "can't be changed", "'var'"),
    ("param p = 2 between 0 and 1 defect", 1, 11, "range", "Change"),
    ("defect\nvar n = 0", 2, 1, "unexpected 'var'", "before the first statement"),
    ("while true defect", 1, 1, "not a statement", "no loops"),
]


@pytest.mark.parametrize(("text", "line", "column", "message", "suggestion"), FAULTS)
def test_a_fault_is_placed_and_explained(text, line, column, message, suggestion):
    (problem,) = check_strategy(text)
    assert (problem.line, problem.column) == (line, column)
    assert message in problem.message
    assert suggestion in problem.suggestion


def test_every_fault_is_listed_and_the_error_is_one_line(tmp_path):
    path = tmp_path / "two.strategy"
    path.write_text("if nonsense then defect end\nplay rubbish")
    with pytest.raises(StrategyError, match=r"two\.strategy, line 1, column 4: .*\(\+1 more\)$") as caught:
        ipd_env.make_policy(path)
    assert [problem.line for problem in pickle.loads(pickle.dumps(caught.value)).problems] == [1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defect " * 10_000, "characters"),
        ("if true then " * 2000 + "defect" + " end" * 2000, "too deeply"),
        ("if " + "not " * 5000 + "true then defect end defect", "too deeply"),
        ("if " + "1+" * 5000 + "1 > 0 then defect end defect", "too deeply"),
        ("if " + "1+" * 5000 + "1 > 0 defect", "unexpected"),
        ("if random(0.1) then defect end " * 33 + "defect", "random"),
        ("".join(f"var v{n} = 0 " for n in range(201)) + "defect", "declarations"),
        ("play nonsense " * 3000, "unknown name"),
    ],
    ids=range(8),
)
def test_limits(text, message):
    problems = check_strategy(text)
    assert message in problems[0].message
    assert len(problems) <= 20


@pytest.mark.parametrize(
    "text",
    [
        "if move.number > 0 then " * 35 + "defect" + " end" * 35 + " cooperate",
        "if " + "move.number + " * 100 + "1 > 0 then defect end cooperate",
        "if false then cooperate " + "elsif move.number is 0 then cooperate " * 1000 + "else defect end",
        "var x = 2  x = x * x * x * x  if x > 0 then defect end cooperate",
    ],
    ids=range(4),
)
def test_programs_at_the_limits_play(text):
    strategy, env = Strategy(text), ipd_env.make(rounds=20)
    assert {own for own, _ in ipd_env.play(env, strategy, "grim", seed=0).actions} == {1}
    strategy.table(ipd_env.Setting(env.rules.public))


def plays_or_is_refused(text):
    problems = check_strategy(text)
    lines = re.split(r"\r\n?|\n", text)
    for problem in problems:
        assert 1 <= problem.column <= len(lines[problem.line - 1]) + 1
        assert problem.suggestion
        assert "\n" not in str(problem)
    if not problems:
        ipd_env.play(ipd_env.make(rounds=4), Strategy(text), "alternator", seed=0)
    return not problems


@given(st.text(max_size=40))
def test_any_text_gives_a_program_or_a_clean_error(text):
    plays_or_is_refused(text)


def test_mutated_programs_give_a_program_or_a_clean_error():
    texts = [policy.text for policy in (factory() for factory in CATALOG.values()) if hasattr(policy, "text")]
    programs = [re.findall(r'[\w."]+|[<>]=|\S|\n', re.sub("#.*", "", text)) for text in texts]
    words = sorted(
        {word for program in programs for word in program} | {*"'\"\\\0é,", "1e999", "me.name", "-"}
    )
    generator, valid = random.Random(0), 0
    for _ in range(2000):
        tokens = list(generator.choice(programs))
        for _ in range(generator.choice((1, 1, 3))):
            at = generator.randrange(len(tokens) + 1)
            tokens[at : at + generator.randint(0, 2)] = generator.choices(words, k=generator.randint(0, 1))
        valid += plays_or_is_refused(" ".join(tokens))
    assert 100 < valid < 1900
