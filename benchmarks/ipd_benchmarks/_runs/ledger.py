"""Every model call of a run passes through here, to be replayed, budgeted and committed."""

import asyncio
from collections import Counter

from ipd_benchmarks._runs.settings import RunSettings
from ipd_benchmarks._store.calls import CallLog, CallSite
from ipd_env import InputError, IpdError
from ipd_llm_policies import CallKey, Reply, Request, TransportError
from ipd_llm_policies._journal import Send, raise_if_stopped
from ipd_llm_policies._loop import in_background

# A model that fails this many more calls in a row than can be in flight is down, and is left alone.
_SPARE_FAILURES = 8
_BUDGET_POLL_SECONDS = 0.01


class RunStopped(IpdError):
    """The run ends here, cleanly, and can go on later."""


class Ledger:
    def __init__(self, log: CallLog, settings: RunSettings) -> None:
        self.stopped = ""
        self.calls = 0
        self.cost = 0.0
        # In a dry run, what would have been sent, by player.
        self.rehearsed: list[tuple[str, Request]] = []
        self._log, self._settings = log, settings
        self._places = asyncio.Semaphore(settings.concurrency)
        self.in_flight = 0
        self._aborted = False
        self._dearest: float | None = None
        self._failures_in_a_row: Counter[str] = Counter()

    def stop(self, reason: str) -> None:
        """Let calls in flight finish, and start no more."""
        self.stopped = self.stopped or reason

    def abort(self, reason: str) -> None:
        """Stop, and also give up the calls that are waiting to be tried again."""
        self.stop(reason)
        self._aborted = True

    def _raise_if_aborted(self) -> None:
        if self._aborted:
            raise RunStopped(self.stopped)

    async def call(self, site: CallSite, key: CallKey, request: Request, send: Send) -> Reply:
        # On the models' loop, which no player can block by waiting for a reply of its own.
        return await in_background(self._call(site, key, request, send))

    async def _call(self, site: CallSite, key: CallKey, request: Request, send: Send) -> Reply:
        if stored := self._log.find(site, key, request):
            return stored
        if self._settings.dry_run:
            self.rehearsed.append((site.player, request))
            return Reply(request.example_reply)
        async with self._places:
            await self._admit(request.model)
            reply = await self._send(request.model, send)
            self._log.add(site, key, request, reply)
        # A request that a content filter turned away has no bill, whatever the model's price.
        if reply.cost is None and not reply.refused and self._settings.max_cost is not None:
            problem = f"{request.model} has no known price, so max_cost can't be kept: use max_calls"
            self.abort(problem)  # now, as calls that are waiting would start before the error gets out
            raise InputError(problem)
        return reply

    async def _admit(self, model: str) -> None:
        max_cost, max_calls = self._settings.max_cost, self._settings.max_calls
        # Near the limit calls go one at a time, so that it is passed by one call's cost, not by dozens.
        while max_cost is not None and self.in_flight and self._might_reach(max_cost):
            await asyncio.sleep(_BUDGET_POLL_SECONDS)
        if max_cost is not None and self.cost >= max_cost:
            self.stop(f"the limit of ${max_cost:g} was reached")
        if max_calls is not None and self.calls >= max_calls:
            self.stop(f"the limit of {max_calls:,} calls was reached")
        if self.stopped:
            raise RunStopped(self.stopped)
        if self._failures_in_a_row[model] >= self._settings.concurrency + _SPARE_FAILURES:
            raise TransportError(f"{model} was not called, as its last calls all failed")

    def _might_reach(self, max_cost: float) -> bool:
        return self._dearest is None or self.cost + self.in_flight * self._dearest >= max_cost

    async def _send(self, model: str, send: Send) -> Reply:
        raise_if_stopped.set(self._raise_if_aborted)  # for this call's own task
        self.calls += 1
        self.in_flight += 1
        try:
            reply = await send()
        except TransportError:
            self._failures_in_a_row[model] += 1
            raise
        finally:
            self.in_flight -= 1
        self._failures_in_a_row[model] = 0
        if reply.cost is not None:
            self.cost += reply.cost
            self._dearest = max(self._dearest or 0.0, reply.cost)
        return reply
