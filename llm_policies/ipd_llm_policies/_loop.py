"""One event loop in a background thread.

HTTP clients belong to the loop that made them, and a notebook's loop is busy with the cell that calls us.
With one loop that outlives every caller, blocking and async calls both work from any thread.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process id, since threads don't survive a fork
_starting = threading.Lock()


def _background_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="ipd-models", daemon=True).start()
        return _loops[os.getpid()]


async def in_background(coroutine: Coroutine[Any, Any, T]) -> T:
    loop = _background_loop()
    if asyncio.get_running_loop() is loop:
        return await coroutine
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))


def wait_for(coroutine: Coroutine[Any, Any, T]) -> T:
    """Block until the coroutine is done. Ctrl-C cancels it."""
    future = asyncio.run_coroutine_threadsafe(coroutine, _background_loop())
    try:
        return future.result()
    finally:
        future.cancel()
