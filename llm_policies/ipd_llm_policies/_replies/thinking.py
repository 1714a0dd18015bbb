"""Telling a model's private thinking from what it says."""

import re
from typing import NamedTuple

_NAME = (
    r"(?:(?:seed|my|private|internal|inner)[:_-])?"
    r"(?:think|thinking|thoughts?|reasoning|scratchpad|analysis|reflection|monologue|private|internal)"
)
_OPENING = (
    rf"<{_NAME}(?: [^<>]{{0,80}})?>|\[think\]|◁think▷"
    r"|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel>thought"
)
_CLOSING = rf"</{_NAME} ?>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
_TAG = re.compile(rf"{_OPENING}|(?P<closing>{_CLOSING})", re.IGNORECASE)

# gpt-oss writes in channels, and only "final" is its answer. Some servers drop the marks around them.
_CHANNEL = re.compile(
    r"(?:<\|start\|>assistant)?<\|channel\|>(\w{1,20})(?:[^<]{0,80}(?:<\|constrain\|>\w{0,20})?<\|message\|>)?"
    r"|\A(analysis)(?=[A-Z])|assistant(final)"
)
_CHANNEL_END = re.compile(r"<\|(?:end|return|call)\|>")


class Split(NamedTuple):
    said: str
    thought: str
    unfinished: bool


def split_thinking(text: str) -> Split:
    """Set aside all that stands in thinking tags or channels, closed or not."""
    text = _channels_as_tags(text)
    said: list[str] = []
    thought: list[str] = []
    depth = start = 0
    for tag in _TAG.finditer(text):
        (thought if depth else said).append(text[start : tag.start()])
        start = tag.end()
        if not tag["closing"]:
            depth += 1
        elif depth:
            depth -= 1
        else:
            # Some chat templates write the opening tag themselves, so the reply holds only the closing one.
            thought += said
            said = []
    (thought if depth else said).append(text[start:])
    return Split(_join(said), _join(thought), unfinished=depth > 0)


def _channels_as_tags(text: str) -> str:
    if not _CHANNEL.search(text):
        return text
    is_thinking = False

    def as_tag(channel: re.Match[str]) -> str:
        nonlocal is_thinking
        was_thinking, is_thinking = is_thinking, "final" not in channel.groups()
        if not is_thinking:
            return "</think>"
        return "\n" if was_thinking else "<think>"

    return _CHANNEL.sub(as_tag, _CHANNEL_END.sub("", text))


def _join(parts: list[str]) -> str:
    return "\n".join(filter(None, map(str.strip, parts)))
