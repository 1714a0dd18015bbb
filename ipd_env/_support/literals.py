"""Values as people type them on a command line or in a spec."""

import ast
from typing import Any

from ipd_env._support.errors import InputError, brief

_WORDS = {"true": True, "false": False, "null": None, "none": None}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def parse_value(text: str) -> Any:
    """A value as it is typed in a spec, or after `--set`.

    It may be a number, flag, list, or table such as {R: 3, S: 0}. Anything else is text, quoted or not.
    """
    text = text.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        pass
    if text[:1] not in _CLOSERS or text[-1] != _CLOSERS[text[0]] or sum(map(text.count, _CLOSERS)) > 100:
        return text
    items = split_items(text[1:-1])
    if text[0] != "{":
        return [parse_value(item) for item in items]
    pairs = [item.split(":", 1) if ":" in item.partition("=")[0] else item.split("=", 1) for item in items]
    if any(len(pair) != 2 for pair in pairs):
        return text
    return {key.strip(" '\""): parse_value(value) for key, value in pairs}


def parse_assignments(items: list[str]) -> dict[str, Any]:
    """`key=value` items as a dict."""
    values = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not equals or not key.strip().isidentifier():
            raise InputError(f"expected key=value, not {brief(item)}")
        if key.strip() in values:
            raise InputError(f"{key.strip()} is given twice")
        # "none" is a common choice among named settings, so only Python's spelling means None.
        values[key.strip()] = "none" if value.strip() == "none" else parse_value(value)
    return values


def split_items(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    items, start, depth, quote = [], 0, 0, ""
    for position, character in enumerate(text):
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and not text[position - 1 : position].isalnum():
            quote = character
        elif character in "([{)]}":
            depth += 1 if character in _CLOSERS else -1
        elif character == "," and depth == 0:
            items.append(text[start:position])
            start = position + 1
    return [item.strip() for item in [*items, text[start:]] if item.strip()]
