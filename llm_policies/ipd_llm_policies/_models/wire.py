"""One attempt at one call through pydantic-ai, and what came of it."""

import asyncio
import json
import re
import time
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, cast

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request
from pydantic_ai.settings import ModelSettings

from ipd_llm_policies._calls import ChatMessage, Reply, Request
from ipd_llm_policies._models.address import PROVIDERS, Address
from ipd_llm_policies._models.connect import build_model
from ipd_llm_policies._models.keys import Key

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
_REFUSAL_CODES = {"content_filter", "content_policy_violation", "invalid_prompt"}
_CONNECT_SECONDS = 10

_settings_sent: ContextVar[dict[str, Any]] = ContextVar("settings_sent")


@dataclass(frozen=True)
class Failure:
    """A value and not an exception, so that no traceback carries the SDK's request and its key."""

    kind: Literal["passing", "lasting", "fatal"]
    """Whether another attempt may work, only another request may, or nothing will."""
    message: str
    retry_after: float | None = None


class Client:
    def __init__(self, address: Address, key: Key) -> None:
        self._address = address
        self._key = key
        http = httpx2.AsyncClient(
            # `attempt` sets the deadline, and the gate limits the connections.
            timeout=httpx2.Timeout(24 * 3600, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            event_hooks={"request": [_note_settings]},
        )
        self._model = build_model(address, key.secret or "no-key", http)

    async def attempt(self, request: Request, timeout: float) -> Reply | Failure:
        sent: dict[str, Any] = {}
        _settings_sent.set(sent)
        started = time.perf_counter()
        try:
            async with asyncio.timeout(timeout):
                response = await model_request(
                    self._model,
                    [_to_message(message) for message in request.messages],
                    model_settings=self._settings(request),
                    instrument=False,
                )
        except TimeoutError:
            return Failure("passing", f"timed out after {timeout:g} s")
        except Exception as error:  # a broken body can raise anything, even TypeError
            if _is_refusal(error):
                seconds = time.perf_counter() - started
                return Reply("", "", "content_filter", refused=True, settings=sent, seconds=seconds)
            return self._failure(error)
        if not self._is_whole(response):
            return Failure("passing", "the server's answer is incomplete")
        return Reply(
            text=self._key.redact(response.text or ""),
            reasoning=self._key.redact(
                response.thinking or (response.provider_details or {}).get("refusal", "")
            ),
            finish_reason=response.finish_reason,
            refused=response.finish_reason == "content_filter",
            settings=sent,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cached_tokens=response.usage.cache_read_tokens,
            cost=self._cost(response),
            seconds=time.perf_counter() - started,
        )

    def _settings(self, request: Request) -> ModelSettings:
        settings = dict(request.settings)
        if self._address.provider == "anthropic" and settings.keys() & {"temperature", "top_p"}:
            # Later versions of the API take no sampling settings.
            settings["extra_headers"] = {"anthropic-version": "2023-06-01"}
        return cast(ModelSettings, settings)

    def _is_whole(self, response: parts.ModelResponse) -> bool:
        if response.finish_reason is not None:
            return response.finish_reason != "error"
        # Some servers never say why a reply ended. Anthropic always does, unless its stream broke off.
        return self._address.provider != "anthropic" and bool(response.parts or response.usage.input_tokens)

    def _cost(self, response: parts.ModelResponse) -> float | None:
        if response.usage.cost is not None:  # what the provider says that it billed
            return float(response.usage.cost)
        if self._address.provider == "ollama":
            return 0.0
        if PROVIDERS[self._address.provider].price_list is None:
            return None
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            return None

    def _failure(self, error: Exception) -> Failure:
        detail = self._key.redact(_detail(error))[:300]
        detail = " ".join("".join(char if char.isprintable() else " " for char in detail).split())
        if isinstance(error, errors.ModelAuthenticationError):
            if self._key.secret is None:
                return Failure(
                    "fatal", f"the server wants a key: name its variable with api_key_env= ({detail})"
                )
            return Failure("fatal", f"the key in {self._key.source} was refused ({detail})")
        if isinstance(error, errors.ModelNotFoundError):
            return Failure("fatal", f"the server knows no such model or path ({detail})")
        if isinstance(error, errors.ModelQuotaExceededError):
            return Failure("fatal", f"the account is out of credit or quota ({detail})")
        if isinstance(error, errors.ModelContextWindowExceededError):
            return Failure("lasting", f"the prompt is too long: show fewer rounds with history= ({detail})")
        if isinstance(error, errors.ModelRequestRejectedError | errors.UserError):
            return Failure("fatal", f"the request was rejected ({detail})")
        return Failure("passing", detail, _retry_after(error))


_clients: dict[tuple[asyncio.AbstractEventLoop, Address, str | None, str], Client] = {}


def client_for(address: Address, key: Key | None) -> Client:
    key = key or Key(None, "")
    identity = (asyncio.get_running_loop(), address, key.secret, key.source)
    if identity not in _clients:
        _clients[identity] = Client(address, key)
    return _clients[identity]


async def _note_settings(request: httpx2.Request) -> None:
    """Read the settings off the wire, since the layers above drop some without a word."""
    body = json.loads(request.content or "{}")
    body.update(body.pop("generationConfig", {}))
    _settings_sent.get().update((name, value) for name, value in body.items() if name not in _NOT_SETTINGS)


def _to_message(message: ChatMessage) -> parts.ModelMessage:
    if message.role == "assistant":
        return parts.ModelResponse([parts.TextPart(message.content)])
    if message.role == "system":
        return parts.ModelRequest([parts.SystemPromptPart(message.content)])
    return parts.ModelRequest([parts.UserPromptPart(message.content)])


def _is_refusal(error: Exception) -> bool:
    code = getattr(error, "provider_error_code", None)
    return isinstance(error, errors.ContentFilterError) or code in _REFUSAL_CODES


def _retry_after(error: Exception) -> float | None:
    """pydantic-ai reads whole seconds and dates, but servers also send fractions."""
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(header) if re.fullmatch(r"\d+\.\d+", header) else getattr(error, "retry_after", None)


def _detail(error: Exception) -> str:
    if isinstance(error, errors.ModelHTTPError):
        body = error.body
        while isinstance(body, dict) and (
            inner := body.get("error") or body.get("message") or body.get("detail")
        ):
            body = inner
        return f"HTTP {error.status_code}: {body}" if body else f"HTTP {error.status_code}"
    if isinstance(error, errors.ModelConnectionError):
        return f"the connection failed ({error})"
    if isinstance(error, errors.ModelRequestRejectedError | errors.UserError):
        return str(error)
    return f"the server's answer can't be read ({type(error).__name__}: {error})"
