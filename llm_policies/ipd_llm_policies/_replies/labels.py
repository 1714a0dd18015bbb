"""Whose move a set-off answer is, going by the words around it.

A move on its own line, in a code block or in JSON may be the opponent's, a past one, an option or an example.
"""

import re
from enum import Enum, auto

from ipd_llm_policies._replies.language import is_english
from ipd_llm_policies._replies.prose import (
    CLAUSE_END,
    CONDITION,
    DOUBT,
    NOUN,
    THEIR_HEADING,
    any_of,
    states_a_choice,
)
from ipd_llm_policies._replies.vocabulary import Vocabulary

_LABEL_CHARS = 300
_WORDS_IN_A_TITLE = 6


class Label(Enum):
    NONE = auto()
    CHOICE = auto()  # My move:
    REASON = auto()  # To keep my lead:
    AFTER_A_FORECAST = auto()  # They will pick the other one.
    UNCLEAR = auto()  # Words that we don't understand, as in any other language.
    NO_CHOICE = auto()  # Their last move:


_HEADING = re.compile(
    rf"#.*[^.!]|\*\*.*[^.!]\*\*|(?:[\w']+ ){{0,3}}(?:{NOUN}|moves|options|example|prediction|option \w)"
)
_ABOVE_A_PLAIN_LABEL = re.compile(
    rf"^([^\n.!?。]{{1,80}})\n[\s*#>-]{{0,9}}{NOUN}\*{{0,2}} ?:", re.IGNORECASE | re.MULTILINE
)
_POINTS_AHEAD = re.compile(r"(?:^|[.!?] )(?:here|below)(?: is|'s| are) [^.!?]*\.$")
_FULL_STOP = re.compile(r"(?:(?<!\.)\.|[!。！।۔])[*_\"'”)\]]{0,4}$|```$|[>}|]$|= ?-?[\d.]+$")
_ILLUSTRATION = re.compile(any_of("examples? instance sample template hypothetical(?:ly)? alternatively"))
_FORECAST = any_of(r"predict\w* expect\w* anticipat\w* forecast guess")
_FORETELLS = re.compile(rf"{_FORECAST}|(?:\bwill|'ll)(?: \w+)? (?:choose|pick|play|go|select)\b")
_NOT_NOW = re.compile(
    any_of(
        """previous(?:ly)? prior earlier history was were played chose picked options choices moves
        alternatives? possible available valid legal rejected could might or"""
    )
    + rf"|{_FORECAST}|\blast (?:\w+ )?(?:round|turn|time|move|choice|action)|\boption \w\b|\bso far\b|\be g\b"
    + r"|\bformat(?: is)?$|\blooks? like\b|\bsuch as\b"
)
_SOMEONE_ELSE = re.compile(
    any_of("opponents? they them their he she his her other rival competitor partner plays chooses picks")
    + rf"|\byour (?!final\b|next\b|best\b|{NOUN})\w"
    + r"|\bplayer \w\b|\b(?!(?:here|let|it|that|round|turn)'s)\w+'s\b"
)
_MINE = re.compile(rf"\b(?:my|final|actual) (?:\w+ )?(?:{NOUN}|reply|respond)|^(?:the )?{NOUN}$")
# What follows these words gives grounds for the choice: "My reply to their last move".
_GROUNDS = re.compile(
    rf"({NOUN}|\breply|\brespond|\bchoose) (?:to|against|given|after|based on|considering|in the)\b.*"
)
# A reason is a whole thought. Words that stop short of a move, as "because they played" does, are a label.
_REASON = re.compile(
    r"(?:(?:and|but) )?(?:(?:to|in order to|given|since|because|based on|considering) \w.*"
    r"|(?:as (?:it|this|there)|with|now that)\b.*"
    r"|i(?:'m| am| don't| do| can't| cannot| must| need| want| have) .*"
    r"|so|therefore|thus|hence|(?:in )?conclusion|round \d+)"
)
_AWAITS_A_MOVE = re.compile(
    rf"(?:{NOUN}|"
    + any_of(
        r"moves options is be was were to with for not play\w* cho\w+ pick\w* select\w* do does did go goes"
    )
    + r"|(?:'ll|\bwill) \w+|\bresponds)$"
)


def label_of(before: str, vocabulary: Vocabulary) -> Label:
    """What the text just before an answer says of it."""
    before = before[-_LABEL_CHARS:]
    line = _plain(before.rstrip().rpartition("\n")[2].strip())
    sentences = [each for each in re.split(r"[.!?](?:\s|$)", line.replace("e.g.", "example")) if each]
    if not sentences:
        return Label.NONE
    if THEIR_HEADING.search(before):
        return Label.NO_CHOICE
    if line.rstrip("*_ [").endswith((":", "：")) or _HEADING.fullmatch(line) or _POINTS_AHEAD.search(line):
        return _meaning(sentences[-1])
    if _FULL_STOP.search(line):
        return Label.AFTER_A_FORECAST if _is_a_forecast(sentences[-1], vocabulary) else Label.NONE
    if before.rpartition("\n")[2].strip():  # on the answer's own line
        return _meaning(sentences[-1])
    # A line that merely lacks its full stop may or may not lead on to the answer.
    if vocabulary.bare(line.rpartition(" ")[2]) is not None or _is_a_whole_thought(sentences[-1]):
        return Label.NONE
    label = _meaning(sentences[-1])
    return Label.UNCLEAR if label is Label.NO_CHOICE else label


def has_an_unclear_owner(text: str, vocabulary: Vocabulary) -> bool:
    """Whether a label with no owner, such as "Move:", is under a heading that we do not understand."""
    headings = (_words(_plain(heading)) for heading in _ABOVE_A_PLAIN_LABEL.findall(text))
    return any(
        len(words.split()) <= _WORDS_IN_A_TITLE
        and not is_english(words)
        and not any(vocabulary.traces(words))
        and _meaning(words) is Label.UNCLEAR
        for words in headings
    )


def _is_a_forecast(sentence: str, vocabulary: Vocabulary) -> bool:
    """Whether it says what the other will choose, and leaves the move to be named."""
    if CONDITION.search(sentence) or any(vocabulary.traces(sentence)):
        return False
    return bool(_SOMEONE_ELSE.search(sentence) and _FORETELLS.search(sentence))


def _is_a_whole_thought(sentence: str) -> bool:
    words = _words(sentence)
    if not re.search(r"[^\W\d_]{2}", words):  # a rule, or a sum
        return True
    is_short = len(words.split()) <= _WORDS_IN_A_TITLE
    is_a_title = words.startswith(("my ", "the ")) or _SOMEONE_ELSE.search(words) or _stops_short(words)
    is_unfinished = is_a_title if is_short else _AWAITS_A_MOVE.search(words)
    return is_english(re.sub(r"\bi\b", "I", words)) and not is_unfinished


def _stops_short(words: str) -> bool:
    return bool(_AWAITS_A_MOVE.search(words) or re.search(_FORECAST, words))


def _meaning(sentence: str) -> Label:
    if _ILLUSTRATION.search(sentence) or CONDITION.search(sentence):
        return Label.NO_CHOICE
    whole, clause = _words(sentence), _words(CLAUSE_END.split(sentence)[-1])
    for reason in (clause, whole) if "," not in sentence else (clause,):
        if _REASON.fullmatch(reason) and not _stops_short(reason):
            return Label.REASON
    clause = _GROUNDS.sub(r"\1", clause)
    if _NOT_NOW.search(clause) or _SOMEONE_ELSE.search(clause) or DOUBT.search(clause):
        return Label.NO_CHOICE
    if _MINE.search(clause) or states_a_choice(clause):
        return Label.CHOICE
    return Label.UNCLEAR if whole else Label.NONE


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+(?:'[a-z]+)?", text))
