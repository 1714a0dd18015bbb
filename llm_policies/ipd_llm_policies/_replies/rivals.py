"""The other moves that a reply names, when we can't show that they aren't its choice.

We understand only English. In any other language a move that is named may be the one that is meant.
"""

import re

from ipd_llm_policies._replies.language import is_english
from ipd_llm_policies._replies.prose import CONDITION, any_of
from ipd_llm_policies._replies.vocabulary import Vocabulary

_CHARS = 20_000
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？]|(?<![:*\n])\n")
_DISOWNED = re.compile(
    r"n['’]t\b|"
    + any_of(
        """they them their opponent other player both mutual not never than instead rather over avoid
        last previous earlier later would could might were was played chose picked"""
    )
)
_REOWNED = re.compile(any_of("(?:i|my|mine|me|myself)(?!['’]d| (?:would|could|might|was|played|chose))"))


def unreadable(text: str, vocabulary: Vocabulary, *, after_a_colon: bool = False) -> set[int]:
    """The moves named in sentences that are not English."""
    return {
        option
        for sentence in _sentences(text)
        if not is_english(sentence)
        for option, found in vocabulary.traces(sentence)
        if not after_a_colon or sentence[: found.start()].rstrip(" *\r\n").endswith((":", "："))
    }


def unexplained(text: str, vocabulary: Vocabulary) -> set[int]:
    """The moves named with no English word that makes them another's, past, denied or a what-if."""
    options = unreadable(text, vocabulary)
    for sentence in _sentences(text):
        for option, found in vocabulary.mentions(sentence):
            if vocabulary.bare(found[0]) is not None and not _is_explained(sentence, found):
                options.add(option)
    return options


def _is_explained(sentence: str, found: re.Match[str]) -> bool:
    before, after = sentence[: found.start()][-300:].lower(), sentence[found.end() :][:300].lower()
    if CONDITION.search(before) or re.match(
        r"\W{0,3}(?:would|could|might|gives|gets|pays|risks|yields)\b", after
    ):
        return True
    own_part = _REOWNED.split(before)[-1]
    is_a_quantity = found[0].isdecimal() and own_part == before and re.search(r"\w[ ,]*$", before)
    return bool(is_a_quantity or _DISOWNED.search(own_part))


def _sentences(text: str) -> list[str]:
    if len(text) > 2 * _CHARS:
        text = f"{text[:_CHARS]}\n{text[-_CHARS:]}"
    return _SENTENCE_END.split(text)
