"""Trying a call again, within its limits, until it is answered or nobody wants it."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import cache
from typing import NamedTuple

from ipd_llm_policies._calls import Reply, TransportError
from ipd_llm_policies._journal import raise_if_stopped
from ipd_llm_policies._models.limits import Gate
from ipd_llm_policies._options import Transport

_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 600.0
_STOP_POLL_SECONDS = 0.1
_jitter = random.Random()


class Setback(NamedTuple):
    """A failure that another attempt may get past."""

    message: str
    asked_wait: float = 0


async def send_with_retries(
    name: str, attempt: Callable[[], Awaitable[Reply | Setback]], transport: Transport, server: str | None
) -> Reply:
    """Calls that name one `server` share its limits. With none, nothing holds a call back."""
    gate = None if server is None else _gate(asyncio.get_running_loop(), server)
    attempts = 0
    while True:
        async with AsyncExitStack() as place:
            if gate:
                limits = transport.max_concurrency, transport.requests_per_minute
                entry = place.enter_async_context(gate.enter(*limits))
                await (entry if gate.is_open(*limits) else _unless_stopped(entry))
                raise_if_stopped.get()()
            outcome = await attempt()
            if isinstance(outcome, Reply):
                return outcome
            message, asked_wait = outcome
            if asked_wait > _LONGEST_RETRY_AFTER:
                raise TransportError(f"{name} asks for a wait of {asked_wait:.0f} s: {message}")
            if gate:
                gate.close_for(asked_wait)
        attempts += 1
        if attempts > transport.retries:
            tries = f" in {attempts} attempts" if attempts > 1 else ""
            raise TransportError(f"{name} gave no reply{tries}: {message}")
        backoff = min(transport.backoff * 2 ** (attempts - 1), _LONGEST_BACKOFF) * _jitter.uniform(0.5, 1)
        await _unless_stopped(asyncio.sleep(asked_wait or backoff))


async def _unless_stopped(wait: Awaitable[None]) -> None:
    waiting = asyncio.ensure_future(wait)
    try:
        while not waiting.done():
            await asyncio.wait([waiting], timeout=_STOP_POLL_SECONDS)
            raise_if_stopped.get()()
        waiting.result()
    finally:
        waiting.cancel()


@cache
def _gate(loop: asyncio.AbstractEventLoop, server: str) -> Gate:
    return Gate()
