"""What is really sent and received, which the SDKs would hide.

An SDK never reaches the network. It writes a request, which is taken from it and sent by `connection.py`.
The SDK is run again only to be shown an error, since pydantic-ai knows what each provider's mean.
"""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2

_NOT_SETTINGS = {
    "model",
    "stream",
    "messages",
    "input",
    "instructions",
    "system",
    "contents",
    "systemInstruction",
}
# These belong to a connection, not to the request or the answer that it carries.
_CONNECTION_HEADERS = {
    *("host", "connection", "content-length", "transfer-encoding"),
    *("accept-encoding", "content-encoding", "set-cookie"),
}


@dataclass(frozen=True)
class Written:
    """A request that is ready to post."""

    url: str
    headers: dict[str, str] = field(repr=False)  # they hold the key
    content: bytes = field(repr=False)

    def settings(self) -> dict[str, Any]:
        body = json.loads(self.content or "{}")
        for group in ("generationConfig", "inferenceConfig"):
            body.update(body.pop(group, {}))
        return {name: value for name, value in body.items() if name not in _NOT_SETTINGS}


@dataclass
class Received:
    """An answer, or as much of it as has come."""

    status: int = 0
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    content: bytearray = field(default_factory=bytearray, repr=False)

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


@dataclass
class Exchange:
    settings: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    """The answer as JSON data, or as much of a stream as came."""


class Intercepted(BaseException):
    """Takes a request from its SDK, which would mistake an `Exception` for a broken connection."""

    def __init__(self, written: Written) -> None:
        self.written = written


answer_to_show: ContextVar[Received | None] = ContextVar("answer_to_show", default=None)


def intercept(url: str, headers: Any, content: bytes) -> Received:
    """Stands where an SDK would send its request."""
    if received := answer_to_show.get():
        return received
    raise Intercepted(Written(url, own_headers(headers), content))


def own_headers(headers: Any) -> dict[str, str]:
    pairs = ((name.lower(), value) for name, value in headers.items())
    return {name: value for name, value in pairs if name not in _CONNECTION_HEADERS}


def http_client() -> httpx2.AsyncClient:
    """The client to give an SDK."""
    # Anthropic's SDK refuses a long reply that is not streamed, unless a client has a timeout of its own.
    return httpx2.AsyncClient(transport=httpx2.MockTransport(_stand_in), timeout=24 * 3600)


def _stand_in(request: httpx2.Request) -> httpx2.Response:
    received = intercept(str(request.url), request.headers, request.content)
    headers = {name: value.encode("ascii", "replace").decode() for name, value in received.headers.items()}
    return httpx2.Response(received.status, headers=headers, content=bytes(received.content))
