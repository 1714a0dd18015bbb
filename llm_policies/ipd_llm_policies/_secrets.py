"""Refusing a key among a player's options, which are printed, stored in runs and shown in reports."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ipd_env import InputError

_MAX_DEPTH = 50
_SHORTEST_KEY = 8
# These are matched against the end of a name's letters, so "X-Api-Key" and "apiKey" are one name.
_SECRET_NAME = re.compile(
    r"(?:(?:api|access|auth|secret|private|subscription|bearer|refresh|session|security|hf)(?:key|token)s?"
    r"|secrets?|passw(?:or)?d|passphrase|authori[sz]ation|credentials?|cookies?)$"
)
# With these, the value decides: "eos_token" and "prompt_cache_key" are harmless.
_DOUBTFUL_NAME = re.compile(r"(?:(?<!cache)(?<!idempotency)keys?|token|auth|bearer|pwd|jwt|signature)$")
_OPAQUE = re.compile(r"[\w.+/=:~-]{8,}", re.ASCII)
_SECRET_TEXT = re.compile(
    r"\b(?:sk[-_]|gsk_|xai-|hf_|pplx-|nvapi-|AIza|AKIA)(?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}"
    r"|(?i:\b(?:bearer|basic) (?=\S{0,200}[\d=])[\w.+/=~-]{12,}"
    r"|://[^/\s:@]{0,200}:[^/\s@]{1,200}@|[?&][\w-]{0,40}(?:key|token)=[^&\s]{8}"
    r"""|(?:api[ _-]?key|(?:access|auth)[_-]?token|authorization)["']? ?[:=] ?["']?[\w.+/=~-]{12,})"""
)


def refuse_keys(options: Mapping[str, Any], known_key: str | None = None) -> None:
    """The error names the option, and shows nothing of its value."""
    known_key = (known_key or "").strip()
    for option, value in options.items():
        for path, text in _texts(value, ()):
            if _is_secret(path, text) or (len(known_key) >= _SHORTEST_KEY and known_key in text):
                raise InputError(
                    f"{option} seems to hold a key or password, and options are printed and stored: "
                    "give the key as api_key=, or put it in a variable and name that with api_key_env="
                )


def _is_secret(path: tuple[str, ...], text: str) -> bool:
    names = [re.sub(r"[^a-z]", "", name.lower()) for name in path]
    if _SECRET_TEXT.search(text) or (text and names and _SECRET_NAME.search(names[-1])):
        return True
    is_doubtful = any(map(_SECRET_NAME.search, names)) or any(map(_DOUBTFUL_NAME.search, names[-1:]))
    return is_doubtful and bool(_OPAQUE.fullmatch(text))


def _texts(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each text in a value, with the names that lead to it."""
    if depth > _MAX_DEPTH:
        raise InputError(f"an option can't be nested more than {_MAX_DEPTH} deep")
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Mapping):
        fields = {str(name).lower(): part for name, part in value.items()}
        if "value" in fields and len(fields) == 2:  # a header as {"name": …, "value": …}
            content = fields.pop("value")
            value = {str(*fields.values()): content}
        for name, part in value.items():
            yield (), str(name)
            yield from _texts(part, (*path, str(name)), depth + 1)
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _texts(part, path, depth + 1)
        match value:
            case [str(name), str(content)] if len(content) >= _SHORTEST_KEY:  # a header as a pair
                yield (name,), content
