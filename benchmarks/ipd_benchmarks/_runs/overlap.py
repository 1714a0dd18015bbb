"""Overlapping the work that waits on models, and stopping it without losing a reply."""

import asyncio
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from ipd_benchmarks._runs.ledger import Ledger, RunStopped, SetAside
from ipd_benchmarks._runs.signals import WAKE_SECONDS
from ipd_env import PolicyError
from ipd_llm_policies import TransportError
from ipd_llm_policies.hosting import in_background, serve

_LAST_COMMIT_SECONDS = 1

Job = Callable[[], Awaitable[Any]]


class Overlap:
    """Has its own event loop in a thread, so that it also works where one is already running."""

    def __init__(self, ledger: Ledger) -> None:
        self.failures: list[str] = []
        self._ledger = ledger
        self._fatal: BaseException | None = None
        self._errands: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=serve, args=[self._loop], name="ipd-matches", daemon=True)
        self._thread.start()

    def run(self, jobs: Iterable[Job], width: int) -> None:
        """Do the jobs, `width` at a time. One that loses its connection is noted, and the rest go on."""
        future = asyncio.run_coroutine_threadsafe(self._drain(iter(jobs), width), self._loop)
        future.add_done_callback(lambda _: self._errands.put(lambda: None))
        try:
            while not future.done():
                with suppress(Empty):
                    self._errands.get(timeout=WAKE_SECONDS)()
        except KeyboardInterrupt:
            self._wind_down(future)
            raise
        future.result()
        if self._fatal:
            raise self._fatal

    async def in_callers_thread(self, work: Callable[[], Any]) -> Any:
        """For asking a person: a terminal's or notebook's input, and Ctrl-C, belong to that thread."""
        future: Future[Any] = Future()
        self._errands.put(partial(copy_context().run, _run_errand, future, work))
        return await asyncio.wrap_future(future)

    def stop_if_fatal(self, error: BaseException) -> None:
        """Any error but a lost connection or a stop ends the run, once the replies in flight are in."""
        if not isinstance(error, TransportError | RunStopped):
            self._fatal = self._fatal or error
            self._ledger.abort(str(error) or "it was interrupted")

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(timeout=1)
        if not self._thread.is_alive():
            self._loop.close()

    def _wind_down(self, future: Future[None]) -> None:
        self._ledger.abort("it was interrupted")
        settled = asyncio.run_coroutine_threadsafe(in_background(self._ledger.settle()), self._loop)
        try:
            if self._ledger.budget.in_flight:
                print("Waiting to keep the replies in flight. Ctrl-C again drops them.", file=sys.stderr)
            while self._ledger.budget.in_flight:
                wait([settled], WAKE_SECONDS)
            wait([future], _LAST_COMMIT_SECONDS)
        finally:
            settled.cancel()
            future.cancel()

    async def _drain(self, jobs: Iterator[Job], width: int) -> None:
        await asyncio.gather(*(self._work(jobs) for _ in range(width)))
        await in_background(self._ledger.settle())

    async def _work(self, jobs: Iterator[Job]) -> None:
        while not self._ledger.stopped and (job := next(jobs, None)):
            try:
                await job()
            except TransportError as error:
                self.failures.append(str(error))
            except SetAside:
                continue
            except RunStopped as stop:
                self._ledger.stop(str(stop))
            except SystemExit:
                self.stop_if_fatal(PolicyError("a player or its model called sys.exit()"))
            except (Exception, KeyboardInterrupt) as error:
                self.stop_if_fatal(error)


def _run_errand(future: "Future[Any]", work: Callable[[], Any]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    except KeyboardInterrupt:
        future.set_exception(RunStopped("it was interrupted"))
        raise
