from typing import Annotated, Any

from typer import Argument, Option

from ipd_benchmarks._cli import common
from ipd_benchmarks._defaults import DEFAULT_CONCURRENCY


def tournament(
    players: Annotated[
        list[str] | None,
        Argument(
            help="Specs, pools or NAME=SPEC: see ipd list. By default, built-in ones.", show_default=False
        ),
    ] = None,
    game: common.Game = "ipd",
    preset: common.Preset = None,
    assignments: common.Set = None,
    repetitions: Annotated[int, Option("--repetitions", "-n", help="Matches for each pair of players.")] = 10,
    self_play: Annotated[bool, Option("--self-play", help="Each player also meets itself.")] = False,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Play once for each value, such as noise=0,0.05. Can be repeated."),
    ] = None,
    seed: common.Seed = 0,
    out: common.Out = None,
    moves: Annotated[bool, Option(help="Keep every move, or only the scores.")] = True,
    workers: common.Workers = 1,
    scheduler: common.Scheduler = None,
    concurrency: common.Concurrency = DEFAULT_CONCURRENCY,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    dry_run: common.DryRun = False,
    as_json: common.Json = False,
) -> None:
    """Play a round robin and print the standings."""
    import ipd_benchmarks
    from ipd_benchmarks._cli.running import run_settings, show_results
    from ipd_benchmarks._runs.callers import may_call_models
    from ipd_env import make_players

    options = common.game_options(preset, assignments, game)
    grid = _grid(sweep or [])
    entrants = make_players(
        players
        or _default_players(game, {**{key: values[0] for key, values in grid.items() if values}, **options})
    )
    settings = run_settings(
        any(map(may_call_models, entrants.values())),
        out=out,
        scheduler=scheduler,
        dry_run=dry_run,
        keep_moves=moves,
        workers=workers,
        concurrency=concurrency,
        max_cost=max_cost,
        max_calls=max_calls,
    )
    keywords = {**settings, **options}
    if sweep:
        results = ipd_benchmarks.sweep(entrants, grid, game, repetitions, seed, self_play, **keywords)
    else:
        results = ipd_benchmarks.tournament(entrants, game, repetitions, seed, self_play, **keywords)
    show_results(results, as_json)


def _default_players(game: str, options: dict[str, Any]) -> list[str]:
    """Built-in players that suit the game."""
    from ipd_env.hosting import rules_for

    rules = rules_for(game, options)
    if rules.dilemma:
        return ["classics"]
    if rules.turns:
        return ["random", "minimax", "first_free_cell"]
    if rules.table and rules.table.is_cycle:
        return ["random", "constant", "biased", "cycling", "frequency", "markov", "ensemble"]
    return ["random", "always", "best_reply", "fictitious_play", "regret_matching", "q_learner"]


def _grid(axes: list[str]) -> dict[str, Any]:
    from ipd_env.support import parse_assignments

    return parse_assignments([f"{axis.replace('=', '=[', 1)}]" if "=" in axis else axis for axis in axes])
