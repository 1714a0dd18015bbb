"""Models behind an HTTP API: limits, retries, and errors that say what to do."""

import asyncio
import random
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ipd_env._errors import require_extra
from ipd_llm_policies._calls import FatalModelError, Reply, Request, TransportError
from ipd_llm_policies._loop import in_background
from ipd_llm_policies._models.address import Address
from ipd_llm_policies._models.keys import Key, find_key
from ipd_llm_policies._models.limits import Gate
from ipd_llm_policies._options import Transport

if TYPE_CHECKING:
    from ipd_llm_policies._models.wire import Client

_LONGEST_BACKOFF = 60.0
_LONGEST_RETRY_AFTER = 600.0
_jitter = random.Random()


@dataclass(frozen=True)
class HostedModel:
    address: Address
    key: Key | None
    can_score = False

    @property
    def name(self) -> str:
        return str(self.address)

    async def load(self, transport: Transport) -> None:
        await in_background(self._connect(transport))

    async def send(self, request: Request, transport: Transport) -> Reply:
        return await in_background(self._send(request, transport))

    async def _connect(self, transport: Transport) -> "Client":
        key = find_key(self.address, self.key, transport.api_key_env)
        require_extra("pydantic_ai", "llm")
        from ipd_llm_policies._models.wire import client_for

        return client_for(self.address, key)

    async def _send(self, request: Request, transport: Transport) -> Reply:
        client = await self._connect(transport)
        gate = _gate(asyncio.get_running_loop(), self.address.url)
        attempts = 0
        while True:
            async with gate.enter(transport.max_concurrency, transport.requests_per_minute):
                outcome = await client.attempt(request, transport.timeout)
                if isinstance(outcome, Reply):
                    return outcome
                asked_wait = outcome.retry_after or 0
                if asked_wait <= _LONGEST_RETRY_AFTER:
                    gate.close_for(asked_wait)
            attempts += 1
            if outcome.kind == "fatal":
                raise FatalModelError(f"{self.name}: {outcome.message}")
            if asked_wait > _LONGEST_RETRY_AFTER:
                raise TransportError(f"{self.name} asks for a wait of {asked_wait:.0f} s: {outcome.message}")
            if outcome.kind == "lasting" or attempts > transport.retries:
                tries = f" in {attempts} attempts" if attempts > 1 else ""
                raise TransportError(f"{self.name} gave no reply{tries}: {outcome.message}")
            if not asked_wait:
                backoff = min(transport.backoff * 2 ** (attempts - 1), _LONGEST_BACKOFF)
                await asyncio.sleep(backoff * _jitter.uniform(0.5, 1))


@cache
def _gate(loop: asyncio.AbstractEventLoop, url: str) -> Gate:
    return Gate()
