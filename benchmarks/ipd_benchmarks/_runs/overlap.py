"""Overlapping the work that waits on models, and stopping it without losing a reply."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any

from ipd_benchmarks._runs.ledger import Ledger, RunStopped
from ipd_llm_policies import TransportError

_LAST_COMMIT_SECONDS = 1

Job = Callable[[], Awaitable[Any]]


class Overlap:
    """Has its own event loop in a thread, so that it also works where one is already running."""

    def __init__(self, ledger: Ledger) -> None:
        self.failures: list[str] = []
        self._ledger = ledger
        self._fatal: Exception | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="ipd-matches", daemon=True)
        self._thread.start()

    def run(self, jobs: Iterable[Job], width: int) -> None:
        """Do the jobs, `width` at a time. One that loses its connection is noted, and the rest go on."""
        future = asyncio.run_coroutine_threadsafe(self._drain(iter(jobs), width), self._loop)
        try:
            future.result()
        except KeyboardInterrupt:
            self._wind_down(future)
            raise

    def stop_if_fatal(self, error: Exception) -> None:
        """Any error but a lost connection or a stop ends the run, once the replies in flight are in."""
        if not isinstance(error, TransportError | RunStopped):
            self._fatal = self._fatal or error
            self._ledger.abort(str(error))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(timeout=1)
        if not self._thread.is_alive():
            self._loop.close()

    def _wind_down(self, future: Future[None]) -> None:
        self._ledger.abort("it was interrupted")
        try:
            if self._ledger.in_flight:
                print("Waiting to keep the replies in flight. Ctrl-C again drops them.", file=sys.stderr)
                future.exception()
            else:
                wait([future], _LAST_COMMIT_SECONDS)
        finally:
            future.cancel()

    async def _drain(self, jobs: Iterator[Job], width: int) -> None:
        await asyncio.gather(*(self._work(jobs) for _ in range(width)))
        if self._fatal:
            raise self._fatal

    async def _work(self, jobs: Iterator[Job]) -> None:
        while not self._ledger.stopped and (job := next(jobs, None)):
            try:
                await job()
            except TransportError as error:
                self.failures.append(str(error))
            except RunStopped as stop:
                self._ledger.stop(str(stop))
            except Exception as error:
                self.stop_if_fatal(error)
