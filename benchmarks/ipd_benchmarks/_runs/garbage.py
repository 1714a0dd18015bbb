"""Sparing a run the pauses of Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 50_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """By default, calls in flight live long enough to set off full collections, which stall every match."""
    before = gc.get_threshold()
    # Another run, or the user, has seen to it already, and 0 turns the collector off.
    if not 0 < before[0] < _NEW_OBJECTS:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)
