"""The HTTP client under the SDKs. It keeps what was really sent and received, which they would hide."""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import httpx2

from ipd_llm_policies._models.answers import decode
from ipd_llm_policies._models.fields import at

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
_CONNECT_SECONDS = 10


@dataclass
class Exchange:
    is_rehearsal: bool = False
    """If so, the request is written but not sent."""
    settings: dict[str, Any] = field(default_factory=dict)
    is_stream: bool = False
    body: Any = None
    """The answer as JSON data, or as much of a stream as came."""


class Finished(BaseException):
    """Ends the SDK's part in an exchange. It would take an `Exception` for a broken connection."""


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


def http_client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        # An attempt sets its own deadline, and the gate limits the connections.
        timeout=httpx2.Timeout(24 * 3600, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        event_hooks={"request": [_keep_settings], "response": [_keep_answer]},
    )


async def _keep_settings(request: httpx2.Request) -> None:
    exchange = current_exchange.get()
    body = json.loads(request.content or "{}")
    body.update(body.pop("generationConfig", {}))
    exchange.settings = {name: value for name, value in body.items() if name not in _NOT_SETTINGS}
    exchange.is_stream = bool(body.get("stream"))
    if exchange.is_rehearsal:
        raise Finished


async def _keep_answer(response: httpx2.Response) -> None:
    """Only errors go on to the SDK, since pydantic-ai knows what each provider's mean."""
    exchange = current_exchange.get()
    if response.is_success and exchange.is_stream:
        received = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                received += chunk
        finally:  # a stream that breaks off has already reported its input tokens
            exchange.body = decode(bytes(received))
        raise Finished
    exchange.body = decode(await response.aread())
    if response.is_success and exchange.body is not None and not at(exchange.body, "error"):
        raise Finished
