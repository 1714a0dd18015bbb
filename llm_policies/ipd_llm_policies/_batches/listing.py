"""An account's recent batch jobs. pydantic-ai can't list them, so this asks each SDK."""

from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from ipd_llm_policies._batches.http import LABEL

_PAGE = 100


class Listed(NamedTuple):
    id: str
    created: float
    label: str | None
    """Our token, any other program's label, or None if it has none."""
    size: int
    """The number of its calls, or 0 if that isn't told."""


async def jobs_since(provider: str, client: Any, since: float) -> list[Listed]:
    listed = []
    async for job in {"openai": _openai, "anthropic": _anthropic, "google": _google}[provider](client):
        if job.created >= since:
            listed.append(job)
        elif provider != "google":  # the others promise that the newest come first
            break
    return listed


async def _openai(client: Any) -> AsyncIterator[Listed]:
    async for job in client.batches.list(limit=_PAGE):
        label = job.metadata.get(LABEL, "") if job.metadata else None
        yield Listed(job.id, job.created_at, label, job.request_counts.total if job.request_counts else 0)


async def _anthropic(client: Any) -> AsyncIterator[Listed]:
    async for job in client.beta.messages.batches.list(limit=_PAGE):
        counts = job.request_counts
        size = counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired
        yield Listed(job.id, job.created_at.timestamp(), None, size)


async def _google(client: Any) -> AsyncIterator[Listed]:
    async for job in await client.aio.batches.list(config={"page_size": _PAGE}):
        label = job.display_name.removeprefix(f"{LABEL}-") if job.display_name else None
        yield Listed(job.name, job.create_time.timestamp(), label, 0)
