"""A hint that a user's policy or function has been edited, for those that don't describe themselves."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

_SIMPLE = bool | int | float | str | bytes | None


def fingerprint(thing: object) -> str:
    """A hash of its code and its simple settings. It misses what they call, and varies with Python."""
    return hashlib.sha256(repr(list(_facts(thing))).encode()).hexdigest()[:12]


def _facts(thing: Any) -> Iterator[Any]:
    if isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        for constant in thing.co_consts:
            yield from _facts(constant) if isinstance(constant, CodeType) else _simple([constant])
    elif isinstance(thing, FunctionType):
        yield from _facts(thing.__code__)
        yield from _simple(list(thing.__defaults__ or ()))
        with suppress(ValueError):  # a variable that is not bound yet
            yield from _simple([cell.cell_contents for cell in thing.__closure__ or ()])
    else:
        members = [member for kind in type(thing).__mro__[:-1] for member in vars(kind).values()]
        for member in members:
            yield from _facts(member.__code__) if isinstance(member, FunctionType) else ()
        # Other attributes are likely to be memory of a match, which play changes.
        arguments = getattr(getattr(type(thing).__init__, "__code__", None), "co_varnames", ())
        yield from _simple([getattr(thing, name, getattr(thing, f"_{name}", None)) for name in arguments])


def _simple(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, _SIMPLE)]
