import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

_REMINDER = '# A key that you delete keeps its shipped value. To unset an option, set it to "default".\n'


def new(
    study: Annotated[str, Argument(help="A name from ipd list studies.")],
    file: Annotated[Path | None, Argument(help="By default, STUDY.toml.", show_default=False)] = None,
) -> None:
    """Copy a study's experiment file out, to edit."""
    from ipd_benchmarks._cli.output import say
    from ipd_benchmarks._studies.catalog import shipped_text
    from ipd_env import InputError

    text, name = shipped_text(study), f"{study}.toml"
    file = Path(name) if file is None else file / name if file.is_dir() else file
    file = file if file.suffix else file.with_suffix(".toml")  # a bare name could be a shipped study's
    if file.exists():
        raise InputError(f"{file} already exists: choose another name")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(_REMINDER + text, "utf-8")
    say(f"Wrote {file}. Edit it, then: ipd run {shlex.quote(str(file))}")
