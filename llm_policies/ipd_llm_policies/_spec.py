"""The `llm:` policy spec."""

from typing import Any

from ipd_llm_policies._policy import LLMPolicy


def from_spec(model: str, /, **options: Any) -> LLMPolicy:
    """A language model: llm:openai:MODEL, llm:compatible:MODEL@URL or llm:local:HUB_NAME_OR_FOLDER."""
    return LLMPolicy(model, **options)
