"""Whether the score's intervals keep their word, by seeded simulation.

A large pool of graded matches gives each player's true score, and runs of the default size are drawn from it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ipd_benchmarks._suites.briefing import stated_problem
from ipd_benchmarks._suites.grading import Grade, grade, summarise
from ipd_benchmarks._suites.suite import DEFAULT_SUITE, find_suite, suite_instances
from ipd_env import View
from ipd_env.authoring import PolicyLike, uniform
from speed.measuring import Row

POOL, RUNS, COVERAGE, WIDEST = 420, 400, 0.93, 10
# Instances this far apart foil the same constant move, in every part.
_PERIOD = 6


def erring(rate: float) -> Callable[[View], int]:
    def act(view: View) -> int:
        if uniform(view.seed, view.round) < rate:
            return view.legal_actions[int(uniform(view.seed, view.round, 1) * len(view.legal_actions))]
        return stated_problem(view).best_moves(view)[0]

    return act


PLAYERS: dict[str, PolicyLike] = {
    "random": "random",
    "the first legal move": lambda view: view.legal_actions[0],
    "random in 30% of moves": erring(0.3),
    "random in 2% of moves": erring(0.02),
}


def _one_like(index: int, random: np.random.Generator) -> int:
    return index % _PERIOD + _PERIOD * int(random.integers(POOL // _PERIOD))


def rows() -> Iterator[Row]:
    suite, random = find_suite(DEFAULT_SUITE), np.random.default_rng(0)
    pools: dict[str, dict[tuple[str, int], Grade]] = {name: {} for name in PLAYERS}
    for instance in suite_instances(size=POOL, seed=1):
        for name, player in PLAYERS.items():
            pools[name][instance.part, instance.index] = grade(instance, instance.play(player))
    for name, pool in pools.items():
        truth, covered, parts_covered, reaches = summarise(pool.values()), [], [], []
        for _ in range(RUNS):
            run = summarise(
                pool[part, _one_like(index, random)]._replace(index=index)
                for part in suite.parts
                for index in range(suite.default_size)
            )
            assert run.low is not None and run.high is not None and truth.score is not None
            covered.append(run.low <= truth.score <= run.high)
            parts_covered.append(truth.parts["score"].between(run.parts["ci_low"], run.parts["ci_high"]))
            reaches.append((run.high - run.low) / 2)
        seen = f"scores {truth.score:.1f}, ±{np.mean(reaches):.1f}"
        yield Row(f"Score's coverage: {name}", seen, "", float(np.mean(covered)), COVERAGE, style="{:.1%}")
        yield Row(f"Parts' coverage: {name}", "", "", float(np.mean(parts_covered)), COVERAGE, style="{:.1%}")
        if name == "random":
            yield Row("Widest interval: random", "", "", max(reaches), WIDEST, True, "±{:.1f}")
