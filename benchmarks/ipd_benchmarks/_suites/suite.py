"""From a suite's name, a split and a seed to its instances."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count

from ipd_benchmarks._suites import core_v1
from ipd_benchmarks._suites.briefing import own_labels
from ipd_benchmarks._suites.draws import Draws
from ipd_benchmarks._suites.instance import Instance
from ipd_benchmarks._suites.part import Part, Proposal
from ipd_benchmarks._suites.problem import ROUNDING, Problem
from ipd_env import InputError
from ipd_env.authoring import derive, named_key
from ipd_env.hosting import checked_seed, rules_for
from ipd_env.support import checked_count, unknown_name

DEFAULT_SUITE = "core-v1"
SPLITS = ("test", "train")
MAX_SIZE = 2_000
# Of what is at stake. A match's score is divided by its gap, so a small one would swamp the others.
_LEAST_GAP = 0.15


@dataclass(frozen=True, eq=False)
class Suite:
    name: str
    parts: Mapping[str, Part]
    # Matches in each part.
    default_size: int

    def instance(self, part: str, index: int, split: str = "test", seed: int = 0) -> Instance:
        """It depends on nothing else, so a larger size only adds instances."""
        if split not in SPLITS:
            raise unknown_name("split", split, SPLITS)
        return _instance(self, *self.checked_parts([part]), index, split, seed)

    def luck(self, part: str, split: str) -> tuple[str, ...]:
        """As a fixture's `luck`, it gives repetition n the seed of instance n."""
        return self.name, split, part

    def checked_parts(self, parts: str | Iterable[str] | None) -> list[str]:
        """In the suite's order. None stands for all."""
        chosen = list(self.parts if parts is None else [parts] if isinstance(parts, str) else parts)
        for part in chosen:
            if not isinstance(part, str) or part not in self.parts:
                raise unknown_name("part", part, self.parts)
        if not chosen:
            raise InputError(f"name one or more parts: {', '.join(self.parts)}")
        return [part for part in self.parts if part in chosen]

    def checked_size(self, size: int | None) -> int:
        return self.default_size if size is None else checked_count("size", size, MAX_SIZE)


SUITES = {suite.name: suite for suite in [Suite("core-v1", core_v1.PARTS, default_size=42)]}


def find_suite(name: str) -> Suite:
    if not isinstance(name, str) or name not in SUITES:
        raise unknown_name("suite", name, SUITES)
    return SUITES[name]


def suite_instances(
    suite: str = DEFAULT_SUITE,
    *,
    split: str = "test",
    seed: int = 0,
    size: int | None = None,
    parts: str | Iterable[str] | None = None,
) -> list[Instance]:
    """The problems that `score` would play with these arguments, part by part, with `size` in each part."""
    found, seed = find_suite(suite), checked_seed(seed)
    indices = range(found.checked_size(size))
    return [
        found.instance(part, index, split, seed) for part in found.checked_parts(parts) for index in indices
    ]


@lru_cache(maxsize=4_096)
def _instance(suite: Suite, part: str, index: int, split: str, seed: int) -> Instance:
    names = (suite.name, split, seed, part, index)
    for attempt in count():
        proposal = suite.parts[part].propose(Draws(*names, attempt))
        if _split_of(proposal) != split:
            continue
        problem = Problem(rules_for(proposal.game, proposal.options), proposal.seat, proposal.weights)
        if _foils_a_constant(problem, index) and problem.gap > _LEAST_GAP * _stake(problem) + ROUNDING:
            break
    opponent = Draws(*names, "opponent").weighted(dict(problem.weights))
    match_seed = derive(named_key(seed, *suite.luck(part, split)), index) >> 11
    return Instance(part, index, problem, proposal.labels or own_labels(problem.rules), opponent, match_seed)


def _split_of(proposal: Proposal) -> str:
    """The payoffs and the opponents decide, so no other length, label, weight or seed moves them across."""
    opponents = sorted(json.dumps(opponent.describe()) for opponent, _ in proposal.weights)
    return SPLITS[named_key(json.dumps(proposal.options.get("payoffs")), *opponents) % len(SPLITS)]


def _foils_a_constant(problem: Problem, index: int) -> bool:
    """The constant moves take turns to do no better than random play, so none can score well in a part.

    In a game of turns they are the first legal move and the last.
    """
    places = (0, -1) if problem.rules.turns else range(problem.rules.action_counts[problem.seat])
    place = places[index % len(places)]
    return problem.value_of(lambda legal: [legal[place]]) < problem.random_value + ROUNDING


def _stake(problem: Problem) -> float:
    """The range of payoffs over a match of the usual length, plus the settlement. Or that of results."""
    rules = problem.rules
    if not rules.table:
        low, high = rules.score_range(problem.seat)
        return high - low
    assert rules.horizon.high
    payoffs = [payoff for row in rules.table.payoffs_of(problem.seat) for payoff in row]
    rounds = sum((1 - rules.horizon.stop_probability) ** round for round in range(rules.horizon.high))
    return (max(payoffs) - min(payoffs)) * rounds + rules.tie_penalty + rules.reward_twist
