"""Telling a model's private thinking from what it says."""

import re
from typing import NamedTuple

_TAG = re.compile(
    r"<(/?)(?:think|thinking|thought|reasoning|scratchpad)(?: [^<>]{0,80})?>|\[(/?)think\]", re.IGNORECASE
)


class Split(NamedTuple):
    said: str
    thought: str
    unfinished: bool


def split_thinking(text: str) -> Split:
    """Set aside all that stands in thinking tags, closed or not."""
    said: list[str] = []
    thought: list[str] = []
    depth = start = 0
    for tag in _TAG.finditer(text):
        (thought if depth else said).append(text[start : tag.start()])
        start = tag.end()
        if not (tag[1] or tag[2]):
            depth += 1
        elif depth:
            depth -= 1
        else:
            # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
            thought += said
            said = []
    (thought if depth else said).append(text[start:])
    return Split(_join(said), _join(thought), unfinished=depth > 0)


def _join(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))
