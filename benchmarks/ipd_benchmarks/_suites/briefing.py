"""Stating a problem to a player, and reading it back from the player's view."""

from dataclasses import fields
from functools import lru_cache
from typing import TypeAlias

from ipd_benchmarks._suites.opponents import Opponent, opponent_from
from ipd_benchmarks._suites.problem import Problem
from ipd_env import InputError, Notice, PublicRules, Rules, View
from ipd_env.hosting import rules_for
from ipd_llm_policies.hosting import Briefing

Labels: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]

_OPENING = (
    "The other player is a program that keeps to one rule. The rule was drawn before play from this list, "
    "with the chances shown. You are not told which was drawn."
)
# Whether a risk is worth taking depends on this.
_RESULTS = " A win counts 1, a draw 0 and a loss -1."


def own_labels(rules: Rules) -> Labels:
    """The game's own names for each seat's moves, as prompts write them."""
    first, second = (tuple(name.upper() for name in rules.actions_of(seat)) for seat in (0, 1))
    return (tuple(rules.turns.moves),) * 2 if rules.turns else (first, second)


def in_words(problem: Problem, labels: Labels) -> str:
    its, yours = labels[1 - problem.seat], labels[problem.seat]
    lines = [f"- {weight}%: {opponent.words(its, yours)}" for opponent, weight in problem.weights]
    return "\n".join([_OPENING + (_RESULTS if problem.rules.turns else ""), *lines])


def notice_of(problem: Problem, labels: Labels) -> Notice:
    facts = {"mixture": [[opponent.describe(), weight] for opponent, weight in problem.weights]}
    return Briefing(in_words(problem, own_labels(problem.rules)), labels, facts).notice()


def stated_mixture(view: View) -> dict[Opponent, int]:
    """In a suite's match: each opponent that the player may be facing, and its chance in percent.

    It is what a model is told in words, in the form that `best_response` takes.
    """
    return dict(stated_problem(view).weights)


def stated_problem(view: View) -> Problem:
    return _read(view.rules, view.seat, view.notices)


@lru_cache(maxsize=1_024)
def _read(rules: PublicRules, seat: int, notices: tuple[Notice, ...]) -> Problem:
    briefing = Briefing.among(notices)
    if not briefing or "mixture" not in (briefing.facts or {}):
        raise InputError(
            "no mixture of opponents is stated in this match, as it is in those of ipd score. "
            "For other matches, see best_response and the player perfect"
        )
    weights = tuple((opponent_from(opponent), weight) for opponent, weight in briefing.facts["mixture"])
    return Problem(_in_full(rules), seat, weights)


def _in_full(rules: PublicRules) -> Rules:
    """A suite hides nothing of its rules."""
    horizon = rules.horizon or rules_for(rules.definition, {}).horizon
    shared = {field.name: getattr(rules, field.name) for field in fields(rules) if field.name != "horizon"}
    return Rules(**shared, horizon=horizon, hide_horizon=False)
