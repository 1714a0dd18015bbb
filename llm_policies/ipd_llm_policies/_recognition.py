"""Telling a model player from others, without loading prompts and clients to do so."""

import sys
from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    from ipd_llm_policies._policy import LLMPolicy


def is_model_player(thing: object) -> TypeGuard["LLMPolicy"]:
    """Whether it is an `LLMPolicy`. There can be none before that class is loaded."""
    return isinstance(thing, getattr(sys.modules.get("ipd_llm_policies._policy"), "LLMPolicy", ()))
