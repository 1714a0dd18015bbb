from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ipd_benchmarks._cli import common


def export(
    run: Annotated[Path, Argument(help="A stored run.")],
    out: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to write. By default, RUN-export beside the run.")
    ] = None,
    formats: Annotated[
        list[str] | None, Option("--format", metavar="FORMAT", help="csv or jsonl. By default, both.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Write a run's tables as CSV and JSON Lines."""
    from ipd_benchmarks._cli.output import print_json, say
    from ipd_benchmarks._export import FORMATS, export_run
    from ipd_env.support import printable

    paths = export_run(run, out or run.parent / f"{run.stem}-export", formats or FORMATS)
    if as_json:
        print_json([str(path) for path in paths])
    else:
        say("\n".join(printable(str(path)) for path in paths) or "The run has nothing to export yet.")
