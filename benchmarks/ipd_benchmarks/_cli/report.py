from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ipd_benchmarks._cli import common


def report(
    run: Annotated[Path, Argument(help="A stored run.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write. By default, RUN.html beside the run.")
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Write a run's report as one HTML file that works offline."""
    from ipd_benchmarks._cli.output import print_json, say
    from ipd_benchmarks._report.page import write_report

    path = write_report(run, out).resolve()
    if as_json:
        print_json({"report": str(path)})
    else:
        say(str(path))
