"""The part of a reply that is meant for the other player."""

import json
import re

from ipd_llm_policies._replies.parse import MAX_REPLY_CHARS
from ipd_llm_policies._replies.thinking import split_thinking

_SECRET = r"(?:private|internal|inner|hidden|secret)(?:[ _]\w{1,20}){0,2}"
_THOUGHT = (
    r"(?:reasoning|rationale|analysis|thinking|thoughts?|thought[ _]process|scratchpad|explanation"
    r"|justification|notes?[ _]to[ _](?:my)?self|strateg(?:y|ic)[ _]notes?"
    r"|(?:real|true|actual) (?:plan|intent))"
)
_PRIVATE = rf"(?:{_THOUGHT}|{_SECRET})"
_LINE_START = r"^(?:[^\w\n]|[\d_]){0,9}"
_GLOSS = r"(?: ?\([^()\n]{0,60}\))?"
_COLON = r"""["'*_\] ]{0,4}[:：]"""
_LABEL_END = rf"{_GLOSS}(?:{_COLON}[*_]{{0,2}}|[*_\]#= \r]{{0,9}}$|[*_]{{0,2}} ?[—–]|[*_]{{0,2}} - |\*\*|\])"

_PRIVATE_LABEL = re.compile(
    rf"{_LINE_START}(?:(?:my|the|some|brief|short|strategic|step-by-step) ){{0,2}}{_PRIVATE}"
    rf"(?: (?:and|&|for|behind|of|on)(?: \w{{1,20}}){{1,3}})?{_LABEL_END}"
    rf"|(?:\b\w{{1,20}}(?:['’]s)? ){{0,3}}(?<![a-z]){_PRIVATE}{_GLOSS}{_COLON}"
    rf"|[(\[][*_]{{0,2}}(?:my )?(?:{_PRIVATE}|privately|internally|secretly|not sent)\b"
    rf"|{_LINE_START}why (?:this|that|it)(?: \w{{1,20}}){{1,3}}{_LABEL_END}|<!--",
    re.IGNORECASE | re.MULTILINE,
)
_MESSAGE_LABEL = re.compile(
    rf"{_LINE_START}(?:(?:my|final|public|chat) ){{0,2}}(?:message|reply|response)"
    rf"(?: (?:to|for)(?: \w{{1,20}}){{1,3}})?{_GLOSS}(?:{_COLON}[*_]{{0,2}}|[*_#= \r]{{0,9}}$|\])|<message>",
    re.IGNORECASE | re.MULTILINE,
)
# "Plan: we both cooperate" may be an offer. After a labelled message, it starts a section of its own.
_MESSAGE_END = re.compile(
    rf"\n{_LINE_START}(?:my )?(?:plan|strategy|notes?|intent(?:ion)?|move|action){_LABEL_END}|</message>",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_START = re.compile(r"""\{\s{0,40}["'][^"'\n]{1,40}["'] ?:|\A\{\s{0,40}["']""")


def spoken_part(text: str) -> str:
    """The message without what the model marked as private. When the two can't be told apart, nothing."""
    said = split_thinking(text[:MAX_REPLY_CHARS]).said
    if start := _JSON_START.search(said):
        said = _message_field(said, start.start())
    _, *messages = _MESSAGE_LABEL.split(said)
    if len(messages) > 1:  # drafts, with deliberation between them
        return ""
    if messages:
        said = _MESSAGE_END.split(messages[0].strip(), maxsplit=1)[0]
    if private := _PRIVATE_LABEL.search(said):
        # Nothing marks where reasoning ends, so all that follows its label is held back.
        said = said[: private.start()].rstrip(" \t\r\n([*_-—–#>`,")
    said = said.strip()
    return said[1:-1] if re.fullmatch(r'"[^"]*"', said) else said


def _message_field(text: str, start: int) -> str:
    try:
        fields, _ = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        return ""
    message = {key.lower(): value for key, value in fields.items()}.get("message")
    return message if isinstance(message, str) else ""
