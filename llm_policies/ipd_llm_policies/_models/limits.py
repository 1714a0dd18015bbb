"""How many calls may go to one server, and how often."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Gate:
    """Shared by all the players that call one server, on one event loop. Each brings its own limits."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._vacancy = asyncio.Event()
        self._in_flight = 0
        self._last_start = self._closed_until = float("-inf")

    def close_for(self, seconds: float) -> None:
        """Hold every caller back, as the server asked."""
        self._closed_until = max(self._closed_until, time.monotonic() + seconds)

    @asynccontextmanager
    async def enter(self, max_concurrency: int, requests_per_minute: float | None) -> AsyncIterator[None]:
        spacing = 60 / requests_per_minute if requests_per_minute else 0
        async with self._queue:
            # Calls that start in one turn of the loop wait for each other to be built, and return as a crowd
            # for ever after. So each gets its own turn; a timed pause here would cap the rate.
            await asyncio.sleep(0)
            while self._in_flight >= max_concurrency:
                self._vacancy.clear()
                await self._vacancy.wait()
            while (wait := max(self._closed_until, self._last_start + spacing) - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._last_start = time.monotonic()
            self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._vacancy.set()
