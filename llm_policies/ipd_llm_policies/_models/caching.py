"""Marking a match's history for Anthropic's prompt cache.

Anthropic stores a prompt only up to a marked block, and finds it again only if a later prompt has a block
that ends at the same place, at most 20 blocks before its own mark. So each line of the history is a block.
"""

import re
from collections.abc import Sequence

from ipd_llm_policies._calls import ChatMessage

# No model caches fewer than 1,024 tokens, and a history has at least two characters to a token.
_FEWEST_CHARACTERS = 2_048
# A block can't be blank, so blank lines go with the next.
_LINE = re.compile(r"\s*[^\n]*\n?")


def may_be_cached(model: str, messages: Sequence[ChatMessage]) -> bool:
    """Whether this `Request.model` caches only what is marked, and the prompt is long enough to try."""
    return (
        model.startswith("anthropic:") and sum(len(each.content) for each in messages) >= _FEWEST_CHARACTERS
    )


def cache_blocks(text: str, history: str) -> tuple[list[str], str]:
    """The blocks up to the history's end, and the rest. Joined, they are the text."""
    if not history.strip() or history not in text:
        return [], text
    end = text.index(history) + len(history)
    if not text[end:].strip():
        return [], text
    return [line for line in _LINE.findall(text[:end]) if line], text[end:]
