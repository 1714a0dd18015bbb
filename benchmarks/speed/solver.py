"""How long the exact solvers take, with nothing cached. The twist game's target is under a second."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import ipd_env
from ipd_baselines import MinimaxValues, best_response, regret
from ipd_baselines._solvers import cache
from speed.measuring import Row

REPEATS = 5


def measure() -> dict[str, float]:
    """Median seconds for each job."""
    twist = ipd_env.make("ipd", preset="prison_twist")
    noisy_twist = ipd_env.make("ipd", preset="prison_twist", rounds=1_000, noise=0.05)
    endless_twist = ipd_env.make("ipd", preset="prison_twist", rounds=None, stop_probability=0.02, noise=0.05)
    grim = ipd_env.make_policy("grim")
    matches = [ipd_env.play(twist, "random", grim, seed) for seed in range(1_000)]
    jobs: dict[str, Callable[[], object]] = {
        "minimax, 50-round twist game": partial(MinimaxValues, twist),
        "best response to grim, 50-round twist game": partial(best_response, twist, grim),
        "minimax, 1,000-round twist game with noise": partial(MinimaxValues, noisy_twist),
        "best response, 1,000-round twist game with noise": partial(best_response, noisy_twist, grim),
        "best response, twist game with noise and a 2% stop": partial(best_response, endless_twist, grim),
        "best response, 10,000 plain rounds": partial(
            best_response, ipd_env.make("ipd", rounds=10_000), grim
        ),
        "minimax regret, 1,000 twist matches": lambda: [regret(match, 0) for match in matches],
        "best-response regret, 1,000 twist matches": lambda: [regret(match, 0, grim) for match in matches],
    }
    return {name: statistics.median(_seconds(job) for _ in range(REPEATS)) for name, job in jobs.items()}


def rows() -> Iterator[Row]:
    for name, seconds in measure().items():
        if "50-round" in name:
            yield Row(name.capitalize(), "", "", seconds * 1000, 1000, True, "{:,.0f} ms")


def _seconds(job: Callable[[], object]) -> float:
    cache.clear()
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, seconds in measure().items():
        print(f"{name:<54}{seconds * 1000:9.1f} ms")
