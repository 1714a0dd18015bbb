"""The journal that every call passes through, and how a call finds it."""

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol, Self

from ipd_env import View
from ipd_llm_policies._calls import CallKey, Reply, Request
from ipd_llm_policies._loop import calling_thread

Send = Callable[[], Awaitable[Reply]]
"""The async function that a journal is given. Awaiting it makes the call, with any retries."""


class Journal(Protocol):
    """Stands between a policy and its model, to store, replay, count or refuse calls.

    Nothing connects or loads until `send` is awaited. Whatever `call` raises reaches the policy's caller.
    """

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        """Return the reply to a request: either `await send()`, or one that was stored.

        Args:
            key: The call's place in its player's match.
            request: What would be sent.
            send: Makes the call.
        """


class NoJournal:
    """Sends every call and keeps nothing."""

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        return await send()


@dataclass(frozen=True)
class _Pinned:
    journal: Journal

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        return await self.journal.call(key, request, send)

    def __deepcopy__(self, memo: object) -> Self:
        return self


raise_if_stopped: ContextVar[Callable[[], None]] = ContextVar("raise_if_stopped", default=lambda: None)
"""Set by a run around a call, to give it up between attempts. An attempt under way is never cut short."""
note_failed_attempt: ContextVar[Callable[[Reply], None]] = ContextVar(
    "note_failed_attempt", default=lambda attempt: None
)
"""Set by a run around a call, to hear of each attempt that reported usage but gave no reply to use."""

_hosts_journal: ContextVar[Journal | None] = ContextVar("hosts_journal", default=None)
# A new thread starts with an empty context, so these two are shared by the whole process.
_by_view: dict[int, Journal] = {}
_for_strays: dict[object, Callable[[Request], BaseException]] = {}


def journal_for(own: Journal, view: View | None) -> Journal:
    """The journal of whoever hosts this call, or else the player's own."""
    if isinstance(own, _Pinned):
        return own
    for journal in (_hosts_journal.get(), _by_view.get(id(view))):
        if journal is not None:
            return journal
    if _for_strays and calling_thread() is not threading.main_thread():
        return _Refusal(own)
    return own


@contextmanager
def using_journal(journal: Journal, view: View | None = None) -> Iterator[None]:
    """Every model call in this block goes to `journal`, in place of its player's own.

    So does a call about `view` from any other thread.
    """
    token = _hosts_journal.set(journal)
    if view is not None:
        _by_view[id(view)] = journal
    try:
        yield
    finally:
        _by_view.pop(id(view), None)
        _hosts_journal.reset(token)


def pin_journal(model: Any, journal: Journal) -> None:
    """This model's calls, and its variants', go to `journal` from any thread and inside any block."""
    model.journal = _Pinned(journal)


@contextmanager
def refusing_strays(refusal: Callable[[Request], BaseException]) -> Iterator[None]:
    """In this block, a call from a side thread that finds no host's journal raises `refusal(request)`."""
    ticket = object()
    _for_strays[ticket] = refusal
    try:
        yield
    finally:
        del _for_strays[ticket]


@contextmanager
def watching_attempts(before_retry: Callable[[], None], on_failed: Callable[[Reply], None]) -> Iterator[None]:
    """Put around `send()`. `before_retry` is called while the call waits its turn, and may raise to end it.

    `on_failed` hears of each attempt that reported usage but gave no reply to use.
    """
    stop_token, failure_token = raise_if_stopped.set(before_retry), note_failed_attempt.set(on_failed)
    try:
        yield
    finally:
        note_failed_attempt.reset(failure_token)
        raise_if_stopped.reset(stop_token)


@dataclass(frozen=True)
class _Refusal:
    own: Journal

    async def call(self, key: CallKey, request: Request, send: Send) -> Reply:
        # Every host is told, as the call may be from a player of any of them.
        if errors := [refusal(request) for refusal in list(_for_strays.values())]:
            raise errors[-1]
        return await self.own.call(key, request, send)
