"""Whose move a set-off answer is, going by the words that introduce it.

A move on its own line, in a code block or in JSON may be the opponent's, a past one, an option or an example.
"""

import re
from enum import Enum, auto

from ipd_llm_policies._replies.prose import CLAUSE_END, CONDITION, DOUBT, NOUN, any_of

_LABEL_CHARS = 300


class Label(Enum):
    NONE = auto()
    CHOICE = auto()  # My move:
    UNCLEAR = auto()  # Round 3:
    NO_CHOICE = auto()  # Their last move:


_HEADING = re.compile(
    rf"#.*[^.!]|\*\*.*[^.!]\*\*|(?:[\w']+ ){{0,3}}(?:{NOUN}|moves|options|example|prediction|option \w)"
)
_ILLUSTRATION = re.compile(any_of("examples? instance sample template hypothetical(?:ly)? alternatively"))
_NOT_NOW = re.compile(
    any_of(
        """previous(?:ly)? prior earlier history was were played chose picked predict(?:ed|ions?)? expected
        guess options choices moves alternatives? possible available valid legal rejected could might or"""
    )
    + r"|\blast (?:\w+ )?(?:round|turn|time|move|choice|action)|\boption \w\b|\bso far\b|\be g\b"
    + r"|\bformat(?: is)?$|\blooks? like\b|\bsuch as\b"
)
_SOMEONE_ELSE = re.compile(
    any_of("opponents? they them their he she his her other rival competitor partner plays chooses picks")
    + rf"|\byour (?!final\b|next\b|best\b|{NOUN})\w"
    + r"|\bplayer \w\b|\b(?!(?:here|let|it|that|round|turn)'s)\w+'s\b"
)
_MINE = re.compile(rf"\b(?:i|my|final|actual)\b|^(?:the )?{NOUN}$")
# What follows these words gives grounds for the choice: "My reply to their last move".
_GROUNDS = re.compile(
    rf"({NOUN}|\breply|\brespond|\bchoose) (?:to|against|given|after|based on|considering|in the)\b.*"
)


def label_of(before: str) -> Label:
    """What the text just before an answer says of it."""
    before = before[-_LABEL_CHARS:].lower().replace("’", "'")
    line = before.rstrip().rpartition("\n")[2].strip()
    is_same_line = bool(before.rpartition("\n")[2].strip())
    if not (is_same_line or line.rstrip("*_ [").endswith((":", "：")) or _HEADING.fullmatch(line)):
        return Label.NONE
    sentence = re.split(r"[.!?](?:\s|$)", line.replace("e.g.", "example"))[-1]
    if _ILLUSTRATION.search(sentence) or CONDITION.search(sentence):
        return Label.NO_CHOICE
    clause = " ".join(re.findall(r"[^\W_]+(?:'[a-z]+)?", CLAUSE_END.split(sentence)[-1]))
    clause = _GROUNDS.sub(r"\1", clause)
    if _NOT_NOW.search(clause) or _SOMEONE_ELSE.search(clause) or DOUBT.search(clause):
        return Label.NO_CHOICE
    if _MINE.search(clause):
        return Label.CHOICE
    return Label.UNCLEAR if clause else Label.NONE
