from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ipd_benchmarks._cli import common


def import_log(
    file: Annotated[Path, Argument(help="A CSV file of moves, or one of Axelrod's interaction files.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to keep the run. By default, a new file under runs/.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="ROLE=NAME", help="Which column holds what, such as move_a=answer1. Can be repeated."),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="COOPERATE,DEFECT", help="The file's words for the moves, if not C and D."),
    ] = None,
    game: Annotated[str, Option("--game", "-g", metavar="GAME", help="ipd or rps.")] = "ipd",
    preset: common.Preset = None,
    assignments: common.Set = None,
    as_json: common.Json = False,
) -> None:
    """Make a run from a move log that was made elsewhere."""
    import shlex

    from ipd_benchmarks._cli.output import note
    from ipd_benchmarks._cli.running import fresh_path, show_results
    from ipd_benchmarks._importing import run
    from ipd_env import InputError
    from ipd_env.support import brief

    columns = {}
    for item in column or []:
        role, equals, title = item.partition("=")
        if not equals:
            raise InputError(f"--column takes ROLE=NAME, such as move_a=answer1, not {brief(item)}")
        columns[role.strip()] = title.strip()
    out = out or fresh_path("import", ".db")
    options = common.game_options(preset, assignments)
    results = run.import_log(file, out, game=game, columns=columns, labels=labels, **options)
    note(f"Columns: {results.info.design['columns']}\n", "dim")
    show_results(results, as_json)
    note(f"Kept the run in {out}. For its report: ipd report {shlex.quote(str(out))}")
