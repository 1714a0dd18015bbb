"""Calling users' policies, so that whatever goes wrong names the player."""

import copy
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from ipd_env._errors import InputError, IpdError, PolicyError
from ipd_env._view import View

Answer = TypeVar("Answer")


def copy_of(policy: Any, name: str) -> Any:
    try:
        return copy.deepcopy(policy)
    except Exception as error:
        raise InputError(
            f"{name} must be copied to fill more than one seat at a time, but can't be ({error}): "
            "give it a __deepcopy__ method"
        ) from error


def start(policy: Any, name: str, seed: int) -> None:
    try:
        if hasattr(policy, "reset"):
            policy.reset(seed)
    except IpdError:
        raise
    except Exception as error:
        raise _failure(name, "when reset", error) from error


def ask(method: Callable[[View], Answer], view: View) -> Answer:
    try:
        return method(view)
    except IpdError:
        raise
    except Exception as error:
        raise _failure(view.me.name, f"in round {view.round + 1}", error) from error


async def ask_async(method: Callable[[View], Awaitable[Answer]], view: View) -> Answer:
    try:
        return await method(view)
    except IpdError:
        raise
    except Exception as error:
        raise _failure(view.me.name, f"in round {view.round + 1}", error) from error


def _failure(name: str, moment: str, error: Exception) -> PolicyError:
    return PolicyError(f"{name} raised {type(error).__name__} {moment}: {error}")
