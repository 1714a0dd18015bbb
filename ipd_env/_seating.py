"""Calling users' policies, so that whatever goes wrong names the player."""

import copy
import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import numpy as np

from ipd_env._errors import InputError, IpdError, PolicyError
from ipd_env._random import policy_seed
from ipd_env._view import View

Answer = TypeVar("Answer")
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def copy_of(policy: Any, name: str, seed: int | None = None) -> Any:
    """Given a match's seed, the copy's generators are seeded by it: all copies would otherwise draw alike."""
    copies: dict[int, Any] = {}
    try:
        duplicate = copy.deepcopy(policy, copies)
    except Exception as error:
        raise InputError(
            f"{name} must be copied to fill more than one seat at a time, but can't be ({error}): "
            "give it a __deepcopy__ method"
        ) from error
    if seed is not None:
        generators = (part for part in copies.values() if isinstance(part, _GENERATORS))
        for number, generator in enumerate(generators):
            _reseed(generator, policy_seed(seed, number))
    return duplicate


def for_a_match(policy: Any, name: str, seed: int) -> Any:
    """The policy itself if `reset` can clear it. Otherwise a copy, so that no match affects another."""
    if hasattr(policy, "reset") or is_interactive(policy):
        return policy
    try:
        return copy_of(policy, name, seed)
    except InputError:
        return policy


def is_interactive(policy: object) -> bool:
    """A person at the terminal can't be copied, sent elsewhere or shown a progress bar."""
    return bool(getattr(policy, "interactive", False))


def _reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed)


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
