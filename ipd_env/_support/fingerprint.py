"""A hint that a user's policy or function has been edited, for those that don't describe themselves."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from inspect import iscoroutinefunction
from types import CodeType, FunctionType
from typing import Any, Protocol

_SIMPLE = bool | int | float | str | bytes | None


def fingerprint(thing: object) -> str:
    """A hash of a function's or an object's code and simple settings, to notice that it was edited.

    It misses whatever that code calls, and varies with the version of Python.
    """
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
        for kind in type(thing).__mro__[:-1]:
            for member in vars(kind).values():
                yield from _facts(_code_of(member, kind)) if isinstance(member, FunctionType) else ()
        # Other attributes are likely to be memory of a match, which play changes.
        arguments = getattr(getattr(type(thing).__init__, "__code__", None), "co_varnames", ())
        yield from _simple([getattr(thing, name, getattr(thing, f"_{name}", None)) for name in arguments])


def _code_of(method: FunctionType, kind: type) -> CodeType:
    """The methods of our protocols count as empty, so that a new docstring there is no edit to a player."""
    if Protocol in kind.__bases__ and str(method.__module__).startswith("ipd_env."):
        return (_empty_async if iscoroutinefunction(method) else _empty).__code__
    return method.__code__


def _empty() -> None: ...
async def _empty_async() -> None: ...


def _simple(values: list[Any]) -> list[Any]:
    return [value for value in values if isinstance(value, _SIMPLE)]
