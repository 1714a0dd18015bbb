"""Where the paths in specs and options start from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


def user_path(given: str | os.PathLike[str]) -> Path:
    """A path to read from. It is relative to the working folder, or to an experiment file that names it."""
    return (_folder.get() or Path()) / Path(given).expanduser()


@contextmanager
def paths_from(folder: Path) -> Iterator[None]:
    """Unlike a change of working folder, this is seen by no other thread."""
    token = _folder.set(folder.absolute())
    try:
        yield
    finally:
        _folder.reset(token)
