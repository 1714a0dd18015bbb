"""The journal that every call passes through."""

import warnings
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Protocol

from ipd_llm_policies._calls import CallKey, Reply, Request

Send = Callable[[], Awaitable[Reply]]


class Journal(Protocol):
    """Stands between a policy and its model, to store, replay, count or refuse calls.

    Nothing connects or loads until `send` is awaited. Whatever `call` raises reaches the policy's caller.
    """

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply: ...


raise_if_stopped: ContextVar[Callable[[], None]] = ContextVar("raise_if_stopped", default=lambda: None)
"""Set by a run around a call, to give it up between attempts. An attempt under way is never cut short."""
note_failed_attempt: ContextVar[Callable[[Reply], None]] = ContextVar(
    "note_failed_attempt", default=lambda attempt: None
)
"""Set by a run around a call, to hear of each attempt that reported usage but gave no reply to use."""
inside_a_run = ContextVar("inside_a_run", default=False)


class NoJournal:
    """Sends every call and keeps nothing."""

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        if inside_a_run.get():
            warnings.warn(
                f"{request.model} is called from where the run can't see it, so its replies are not kept and "
                "no budget covers them: make the LLMPolicy an attribute of the player that uses it",
                stacklevel=1,
            )
        return await send()
