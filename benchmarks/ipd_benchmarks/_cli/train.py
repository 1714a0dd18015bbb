"""`ipd train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ipd_benchmarks._cli import common

if TYPE_CHECKING:
    from ipd_baselines import Training

_INTERRUPTED = 130


def train(
    opponents: Annotated[
        list[str],
        Argument(metavar="OPPONENT...", help="Specs or pools; self; or league, the agent's past selves."),
    ],
    game: common.Game = "ipd",
    preset: common.Preset = None,
    assignments: common.Set = None,
    algorithm: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="ppo, a2c, dqn, recurrent_ppo or maskable_ppo. By default ppo; in tictactoe, maskable_ppo.",
        ),
    ] = None,
    steps: Annotated[
        int | None, Option(help="Moves to learn from, in all. Each algorithm has a default.")
    ] = None,
    seat: Annotated[
        str | None, Option(metavar="0|1|random", help="The agent's seat. By default 0; in tictactoe, random.")
    ] = None,
    hyper: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="A hyperparameter, such as ent_coef=0.05. Can be repeated."),
    ] = None,
    out: Annotated[
        Path, Option(metavar="FILE.zip", help="Keep the checkpoint here. The same command resumes it.")
    ] = Path("agent.zip"),
    arrays: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Also save plain arrays, which agent:FILE plays.")
    ] = None,
    seed: common.Seed = 0,
    json: common.Json = False,
) -> None:
    """Train an RL agent, and draw its learning curve beside the checkpoint."""
    import ipd_baselines
    from ipd_benchmarks._cli.output import note, print_json
    from ipd_env._literals import parse_assignments, parse_value
    from ipd_env._make import rules_for

    # Checked here, so that `--set steps=5` is an unknown option and not an argument given twice.
    options = rules_for(game, common.game_options(preset, assignments)).options
    try:
        training = ipd_baselines.train(
            game,
            opponents,
            algorithm=algorithm,
            steps=steps,
            seed=seed,
            seat=None if seat is None else parse_value(seat),
            out=out,
            hyperparameters=parse_assignments(hyper or []),
            **options,
        )
    except KeyboardInterrupt:
        note(f"Stopped. The same command goes on from {out}." if out.exists() else "Stopped.")
        raise Exit(_INTERRUPTED) from None
    files = {"checkpoint": out, "curve": out.with_suffix(".html"), "arrays": arrays}
    training.save_curve(out.with_suffix(".html"))
    if arrays:
        training.policy.save(arrays)
    if json:
        last = training.curve.to_dict("records")[-1]
        paths = {kind: path and str(path) for kind, path in files.items()}
        print_json({**last, "optimum": training.optimum, **paths})
    else:
        _print_summary(training, files)


def _print_summary(training: "Training", files: dict[str, Any]) -> None:
    from ipd_benchmarks._cli.output import say

    curve, rules = training.curve, training.policy.rules
    say(f"{training}, {curve['steps'].iloc[-1]:,} steps", "bold")
    say(str(rules))
    best = "" if training.optimum is None else f", exact optimum {training.optimum:.5g}"
    say(f"Mean final score: {training.score:.5g} (untrained {curve['score'].iloc[0]:.5g}{best})")
    say(f"Learning curve:   {files['curve']}")
    say(
        f"Play it as:       sb3:{files['checkpoint']}"
        + f" or agent:{files['arrays']}" * bool(files["arrays"])
    )
