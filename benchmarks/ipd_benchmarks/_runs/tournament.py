"""Round-robin tournaments, alone or over a grid of rules."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import partial
from itertools import product
from typing import Any

from ipd_benchmarks._defaults import DEFAULT_CONCURRENCY
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.fixtures import ONLY_ARM, Arm, Fixture, check_size, round_robin
from ipd_benchmarks._runs.run import Run, execute, waiting_players
from ipd_benchmarks._runs.settings import RunSettings
from ipd_env import InputError, make_players
from ipd_env.authoring import GameLike, Players
from ipd_env.hosting import rules_for
from ipd_env.support import brief

MAX_GRID_POINTS = 10_000
_KEYWORDS = ("repetitions", "seed", "self_play", *(field.name for field in fields(RunSettings)))


def tournament(
    players: Players,
    game: GameLike = "ipd",
    repetitions: int = 10,
    seed: int = 0,
    self_play: bool = False,
    workers: int = 1,
    concurrency: int = DEFAULT_CONCURRENCY,
    out: str | os.PathLike[str] | None = None,
    *,
    executor: Any = None,
    engine: str = "auto",
    keep_moves: bool = True,
    max_calls: int | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    progress: bool | None = None,
    **options: Any,
) -> Results:
    """Every player meets every other `repetitions` times, changing seats each time.

    Args:
        players: Specs, policies and pools, or a mapping from names to them.
        workers: Local processes to play on.
        concurrency: Model calls in flight at once.
        out: A file to keep the run in. The same call resumes it, and plays only what is new.
        executor: A `concurrent.futures` executor, a Dask client or a scheduler's address.
        engine: "plain", "numpy" or "numba" in place of the automatic choice. Results are the same.
        keep_moves: False keeps only the scores of matches without a model, to save memory.
        max_calls, max_cost: Stop, resumably, after this many new model calls or US dollars.
        dry_run: Call no model, and give an estimate as `results.estimate`.
        progress: Show a progress bar. By default it shows in a terminal or notebook.
        options: The game's options, as for `ipd_env.make`.
    """
    settings = RunSettings(
        out, workers, executor, engine, keep_moves, concurrency, max_calls, max_cost, dry_run, progress
    )
    arm = Arm(ONLY_ARM, rules_for(game, options, _KEYWORDS), make_players(players))
    fixtures = round_robin(arm, repetitions, self_play)
    return execute(partial(_play, fixtures), "tournament", seed, settings)


def sweep(
    players: Players,
    grid: Mapping[str, Iterable[Any]],
    game: GameLike = "ipd",
    repetitions: int = 10,
    seed: int = 0,
    self_play: bool = False,
    **keywords: Any,
) -> Results:
    """A tournament for each combination of the game options in `grid`, all on the same seeds.

    The result's `standings` is one tidy table with a column for each of them. Other keywords are as for
    `tournament`.
    """
    settings = RunSettings.take_from(keywords)
    axes = {key: _axis(key, values) for key, values in grid.items()}
    if not axes:
        raise InputError("the grid names no option to sweep")
    if both := axes.keys() & keywords.keys():
        raise InputError(f"{both.pop()} is both swept and set")
    if (points := math.prod(map(len, axes.values()))) > MAX_GRID_POINTS:
        raise InputError(f"the grid has {points:,} points, and the limit is {MAX_GRID_POINTS:,}")
    policies = make_players(players)
    check_size(points * len(policies) * (len(policies) - 1) // 2)
    arms = {}
    for values in product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        labels = {
            key: value if isinstance(value, int | float) else str(value) for key, value in point.items()
        }
        name = ", ".join(f"{key}={_shortest(value)}" for key, value in sorted(labels.items()))
        arms[name] = Arm(name, rules_for(game, {**keywords, **point}, _KEYWORDS), policies, labels)
    fixtures = [fixture for arm in arms.values() for fixture in round_robin(arm, repetitions, self_play)]
    design = {"swept options": sorted(axes), "other options": keywords}
    return execute(partial(_play, fixtures), "sweep", seed, settings, design)


def _play(fixtures: list[Fixture], run: Run) -> None:
    if run.settings.dry_run:  # only matches with a model cost anything
        fixtures = list(filter(waiting_players(fixtures), fixtures))
    run.play(fixtures)


def _axis(key: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or not (values := list(values)):
        raise InputError(f"the grid needs a list of values for {key}, not {brief(values)}")
    return [value.tolist() if hasattr(value, "tolist") else value for value in values]


def _shortest(value: Any) -> str:
    """0 and 0.0 must name the same arm."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
