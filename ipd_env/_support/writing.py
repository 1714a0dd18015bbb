"""The one way in which files are written."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from ipd_env._support.errors import InputError
from ipd_env._support.paths import expanded_path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an error.

    Whatever goes wrong, the path holds its old content or the whole new one. Missing folders are made, a link
    is followed, and permissions are kept. A fault of the disk is an `InputError` that names the path.
    """
    target = expanded_path(path)
    try:
        with _opened(target) as file:
            yield file
    except OSError as error:
        raise InputError(f"can't write {path}: {error.strerror or error}") from error


@contextmanager
def _opened(target: Path) -> Iterator[BinaryIO]:
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        mode = None
    if mode is not None and not stat.S_ISREG(mode):  # a pipe or a device has no content to lose
        with target.open("wb") as file:
            yield file
        return
    if mode is not None:
        target.open("ab").close()  # renaming would get round a file's being read-only
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".ipd-{os.urandom(6).hex()}.partial")
    permissions = 0o666 if mode is None else stat.S_IMODE(mode)
    try:
        with open(draft, "xb", opener=partial(os.open, mode=permissions)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None and draft.stat().st_mode != mode:  # the umask took some away
            draft.chmod(permissions)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
