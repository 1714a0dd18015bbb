"""A transformers model in this process, loaded once and shared by every player that names it."""

import asyncio
import os
import warnings
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from ipd_env.support import require_extra
from ipd_llm_policies._calls import Reply, Request
from ipd_llm_policies._models.address import LOCAL
from ipd_llm_policies._options import Transport

if TYPE_CHECKING:
    from ipd_llm_policies._models.engine import Engine

DEMO_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_loads: dict[tuple[str, str], "Future[Engine]"] = {}


@dataclass(frozen=True)
class LocalModel:
    """`asked` are the settings that its player was given, and `scores` whether its moves are scored."""

    source: str
    asked: Mapping[str, Any] = field(default_factory=dict, compare=False)
    scores: bool = field(default=True, compare=False)
    can_score = True

    @property
    def name(self) -> str:
        return f"{LOCAL}:{self.source}"

    async def load(self, transport: Transport) -> None:
        await self._ready(transport)

    async def send(self, request: Request, transport: Transport) -> Reply:
        engine = await self._ready(transport)
        return await asyncio.wrap_future(_worker(os.getpid()).submit(engine.answer, request))

    async def _ready(self, transport: Transport) -> "Engine":
        engine = await _engine(self.source, transport.device)
        for reason in engine.ignored(self.asked, self.scores):
            warnings.warn(f"{self.name} ignores {reason}", stacklevel=1)
        return engine


@cache
def _worker(process_id: int) -> ThreadPoolExecutor:
    """One call at a time: each already uses every core, and batching would change the rounding."""
    return ThreadPoolExecutor(max_workers=1, thread_name_prefix="ipd-local-model")


async def _engine(source: str, device: str) -> "Engine":
    """Calls that wait together share one attempt to load, and so one wait for a hub that is down."""
    loading = _loads.get((source, device))
    if loading is None or (loading.done() and loading.exception()):
        loading = _loads[source, device] = _worker(os.getpid()).submit(_load, source, device)
    return await asyncio.shield(asyncio.wrap_future(loading))


def _load(source: str, device: str) -> "Engine":
    require_extra("torch", "local")
    require_extra("transformers", "local")
    from ipd_llm_policies._models.engine import Engine
    from ipd_llm_policies._models.weights import load_pretrained

    return Engine(source, *load_pretrained(source, device))
