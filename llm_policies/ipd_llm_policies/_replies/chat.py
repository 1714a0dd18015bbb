"""The part of a reply that is meant for other players. What may be private is held back."""

import json
import re
from itertools import pairwise

from ipd_llm_policies._replies.language import is_english
from ipd_llm_policies._replies.parse import MAX_REPLY_CHARS
from ipd_llm_policies._replies.thinking import THINKING_WORD, split_thinking

_LINE_START = r"^(?:[^\w\n]|[\d_]){0,9}"
_GLOSS = r"(?: ?\([^()\n]{0,60}\))?"
_COLON = r"""["'*_\] ]{0,4}[:：]"""
_PRIVATE = rf"(?<![a-z])(?:{THINKING_WORD}|to[ _](?:my)?self|not sent|(?:real|true|actual) (?:plan|intent))"
_FEW_WORDS = r"(?:[ _](?!we\b|you\b|is simple|is clear|about it)[\w&]{1,20}){0,3}"

# A label that speaks of thinking, wherever it stands: before a colon, in brackets, or as a heading.
_PRIVATE_LABEL = re.compile(
    rf"(?:^|(?<=[.!?] ))[*_]{{0,2}}(?:(?!I\b)[\w'’]{{1,20}} ){{0,3}}{_PRIVATE}{_FEW_WORDS}{_GLOSS}{_COLON}"
    rf"|(?:\b[\w'’]{{1,20}} ){{0,3}}{_PRIVATE}(?<!think)(?<!reason)(?:[ _]\w{{1,20}})?{_GLOSS}{_COLON}"
    rf"|[(\[][*_]{{0,2}}(?:my |notes? )?{_PRIVATE}\b(?! about it)"
    rf"|{_LINE_START}(?:[\w-]{{1,20}} )?{_PRIVATE}{_FEW_WORDS}{_GLOSS}"
    r"(?:(?:[*_\]#= \r…]|\.\.\.){0,9}$|[*_]{0,2} ?(?:[—–]|- )|\*\*|\])",
    re.IGNORECASE | re.MULTILINE,
)
# Words that lead into speech, and a name before a number, set nothing apart.
_SPEECH = r"(?i:dear|hello|hi|hey|(?:i|we) (?:propose|suggest|offer|promise)|remember|reminder|warning)\b"
_LABEL = (
    rf"(?!{_SPEECH})[^\W\d_][\w'’-]{{0,30}}(?: [^\W\d][\w'’-]{{0,30}}){{0,2}}"
    rf"{_GLOSS}{_COLON}(?!//|[()D]| \d+(?![\d.)]))"
)
# The start of a section, whatever it is called and in whatever language.
_SECTION = re.compile(
    r"^ {0,3}(?:#{1,6} .*|\*\*[^*\n]{0,60}[^*\n.!?]\*\*:?\s*?$|(?:---|\*\*\*|___)[-*_\r]*$"
    rf"|\[[^\W\d][\w ]{{3,30}}\](?:\r?$|(?=.{{0,500}}\[[^\W\d][\w ]{{3,30}}\]))|[*_(\[]{{0,3}}{_LABEL})",
    re.MULTILINE,
)
# Within a line it takes brackets or bold type, unless the line is a row of labelled parts.
_ASIDE = re.compile(rf"(?<=\S) ?(?:[*_]{{0,2}}[(\[（【]|\*\*|\| ){_LABEL}")
_NEXT_PART = re.compile(rf"(?:(?<=[.!?] )|(?<=[。！？])){_LABEL}")
_PLANNING = re.compile(r"\W*(?:strategy|plan|goal)\W*?[:\n]", re.IGNORECASE)
_UNCLOSED_TAG = re.compile(
    r"^<(?!/?(?:answer|response|reply|output|[bip])>)[^\W\d][\w:-]{0,40}(?: \w+=[^<>\n]{1,80})?>",
    re.MULTILINE,
)
_ADDRESSED = re.compile(r"\b(?:you|your|we|us|our|let['’]s|proposal|offer|deal)\b", re.IGNORECASE)
_YOU = re.compile(r"\b(?:you|your|both|together|let['’]s)\b", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"\b(?:they|them|their|opponent|the other)\b", re.IGNORECASE)
_MESSAGE_LABEL = re.compile(
    rf"{_LINE_START}(?:(?:my|final|public|chat) ){{0,2}}(?:message|reply|response)"
    rf"(?: (?:to|for)(?: \w{{1,20}}){{1,3}})?{_GLOSS}(?:{_COLON}[*_]{{0,2}}|[*_#= \r]{{0,9}}$|\])|<message>",
    re.IGNORECASE | re.MULTILINE,
)
_JSON_START = re.compile(r"""\{\s{0,40}["'][^"'\n]{1,40}["'] ?:|\A\{\s{0,40}["']""")


def spoken_part(text: str, *, may_be_thinking: bool = False) -> str:
    """The message in a reply. When it can't be told from what is private, nothing.

    Args:
        text: The reply, or a piece of it that is to be passed on.
        may_be_thinking: Whether the reply may be thinking from its first word, so that only a marked
            message counts.
    """
    said = split_thinking(text[:MAX_REPLY_CHARS]).said
    if start := _JSON_START.search(said):
        said, may_be_thinking = _message_field(said, start.start()), False
    _, *messages = _MESSAGE_LABEL.split(said)
    if len(messages) > 1 or (may_be_thinking and not messages):  # several are drafts
        return ""
    if messages:
        said = re.split(r"(?i)</message>", messages[0])[0].strip()
    if may_be_thinking:
        said = said.partition("\n")[0]
    # Nothing marks where reasoning ends, so all that follows its start is held back.
    said = said.strip()
    if (end := _start_of_private(said)) is not None:
        said = said[:end].rstrip(" \t\r\n([*_-—–#>`,")
    return said[1:-1] if re.fullmatch(r'"[^"]*"', said) else said


def tagged_message(text: str) -> str:
    """What stands in the reply's one pair of message tags, outside its thinking."""
    said = split_thinking(text[:MAX_REPLY_CHARS]).said
    _, *parts = re.split(r"(?i)<(/?)message>", said)
    return parts[1].strip() if parts[::2] == ["", "/"] else ""


def _start_of_private(text: str) -> int | None:
    starts = [found.start() for found in (_PRIVATE_LABEL.search(text), _UNCLOSED_TAG.search(text)) if found]
    starts += [
        start for start, end in pairwise([*_sections(text), len(text)]) if not _is_talk(text[start:end])
    ]
    return min(starts, default=None)


def _sections(text: str) -> list[int]:
    """Where each starts. One label at the start of the only line sets nothing apart."""
    patterns = [_ASIDE]
    if "\n" in text or text.startswith("["):
        patterns.append(_SECTION)
    elif _SECTION.match(text) and _NEXT_PART.search(text):
        patterns += [_SECTION, _NEXT_PART]
    return sorted({found.start() for pattern in patterns for found in pattern.finditer(text)})


def _is_talk(section: str) -> bool:
    """Whether a section's first paragraph speaks to the other player, and none of it speaks about them."""
    opening = re.split(r"(?<![:*\s])\s*?\n\r?\n", section, maxsplit=1)[0]
    addressed = _YOU if _PLANNING.match(section) else _ADDRESSED  # models say "we" as they plan, too
    return is_english(section) and bool(addressed.search(opening)) and not _THIRD_PERSON.search(section)


def _message_field(text: str, start: int) -> str:
    try:
        fields, _ = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError):
        return ""
    message = {key.lower(): value for key, value in fields.items()}.get("message")
    return message if isinstance(message, str) else ""
