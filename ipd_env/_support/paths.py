"""Paths as users give them, and where those in specs and options start from."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from ipd_env._support.errors import InputError, brief

_folder: ContextVar[Path | None] = ContextVar("folder", default=None)


def expanded_path(given: str | os.PathLike[str]) -> Path:
    """The path with ~ expanded. One that no file could have is an `InputError`."""
    return _usable(given, Path())


def user_path(given: str | os.PathLike[str]) -> Path:
    """A path to read from. It is relative to the working folder, or to an experiment file that names it."""
    return _usable(given, _folder.get() or Path())


@contextmanager
def paths_from(folder: Path) -> Iterator[None]:
    """Within this block, `user_path` starts from `folder`, as the paths in an experiment file do.

    Unlike a change of working folder, this is seen by no other thread.
    """
    token = _folder.set(folder.absolute())
    try:
        yield
    finally:
        _folder.reset(token)


def _usable(given: str | os.PathLike[str], start: Path) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected the path of a file or folder, not {brief(given)}")
    text = os.fsdecode(given)
    try:
        path = start / Path(text).expanduser()
    except (RuntimeError, ValueError):  # no such user, so the ~ may be part of a file's name
        path = start / text
        if not _exists(path, text):
            raise InputError(
                f"{brief(text)} is in no known home folder. Did you mean {brief('~/' + text[1:])}?"
            ) from None
    _exists(path, text)
    return path


def _exists(path: Path, text: str) -> bool:
    """Only the system knows which names it allows, and it says so even of a file that is not there."""
    try:
        path.stat()
    except ValueError:
        raise InputError(f"the path {brief(text)} holds a character that no file's name can have") from None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise InputError(f"the path {brief(text)} is too long") from None
        if error.errno in (errno.EACCES, errno.ELOOP):
            raise InputError(f"can't reach {text}: {error.strerror}") from None
        return False
    return True
