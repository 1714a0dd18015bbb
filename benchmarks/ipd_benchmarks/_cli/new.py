import os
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
    from ipd_env.support import expanded_path, replacing

    text, name = shipped_text(study), f"{study}.toml"
    file = expanded_path(file or name)
    file = file / name if file.is_dir() else file
    file = file if file.suffix else file.with_suffix(".toml")  # a bare name could be a shipped study's
    if os.path.lexists(file):
        raise InputError(f"{file} already exists: choose another name")
    with replacing(file) as copy:
        copy.write((_REMINDER + text).encode())
    say(f"Wrote {file}. Edit it, then: ipd run {shlex.quote(str(file))}")
