"""The part of a reply that is meant for the other player."""

import json
import re

from ipd_llm_policies._replies.parse import MAX_REPLY_CHARS
from ipd_llm_policies._replies.thinking import split_thinking

_PRIVATE_LABEL = re.compile(
    r"""^[\W_]{0,9}(?:reasoning|thoughts?|thinking|private \w+)["'*]{0,3}:""", re.I | re.M
)
_MESSAGE_LABEL = re.compile(r"^[\W_]{0,9}message\*{0,2}:\*{0,2}", re.I | re.M)


def spoken_part(text: str) -> str:
    """The message without what the model marked as private. When the two can't be told apart, nothing."""
    said = split_thinking(text[:MAX_REPLY_CHARS]).said
    unfenced = said.removeprefix("```json").strip("`\n ")
    if unfenced.startswith("{") and '"' in unfenced:
        try:
            message = json.loads(unfenced).get("message")
        except (ValueError, RecursionError):
            return ""
        return message.strip() if isinstance(message, str) else ""
    said = _PRIVATE_LABEL.split(_MESSAGE_LABEL.split(said)[-1])[0].strip()
    return said[1:-1] if re.fullmatch(r'"[^"]*"', said) else said
