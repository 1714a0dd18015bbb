"""The other moves that a reply names, when we can't show that they aren't its choice.

We understand only English. In any other language a move that is named may be the one that is meant.
"""

import re
import unicodedata

from ipd_llm_policies._replies.language import is_english
from ipd_llm_policies._replies.prose import CLAUSE_END, CONDITION, any_of
from ipd_llm_policies._replies.vocabulary import Vocabulary

_CHARS = 20_000
_CONTEXT_CHARS = 300
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？]|(?<![:*\n])\n")
_DISOWNED = re.compile(
    r"n['’]t\b|"
    + any_of(
        """they them their opponent other player both mutual not never than instead rather over avoid
        no without last previous earlier later would could might were was played chose picked tried"""
    )
)
_OWNED = re.compile(r"\b(?:i|my|mine|myself)\b(?!['’]d| (?:would|could|might|was|played|chose|picked))")
_OWNED_AFTER = re.compile(r"\W{0,3}(?:is (?:my|mine|what i)|for me|myself|it is)\b")
_WEIGHED = re.compile(
    r"\W{0,3}(?:would|could|might|gives|gets|pays|risks|yields|later|soon|next|when|if|once)\b"
)
_SUM = re.compile(r"[=→] ?\d")
_SECOND_THOUGHT = re.compile(
    any_of("wait oops sorry scratch correction actually reflection") + r"|second thought|\bmy mind\b"
)


def unreadable(text: str, vocabulary: Vocabulary, *, after_a_colon: bool = False) -> set[int]:
    """The moves named in sentences that are not English."""
    sentences = _sentences(unicodedata.normalize("NFKC", text))
    is_mostly_english = is_english(" ".join(sentences))
    return {
        option
        for sentence in sentences
        if not (_is_understood(sentence, vocabulary) or (is_mostly_english and sentence.isascii()))
        for option, found in vocabulary.traces(sentence)
        if not after_a_colon or _follows_a_colon(found)
    }


def unexplained(text: str, vocabulary: Vocabulary, *, claimed: bool = False) -> set[int]:
    """The moves named with no English word that makes them another's, past, denied or a what-if.

    With `claimed`, English counts only where the writer is speaking of themselves, or labels an answer.
    """
    options = unreadable(text, vocabulary)
    for sentence in _sentences(text):
        for option, found in vocabulary.mentions(sentence):
            is_the_label = vocabulary.bare(found[0]) is not None  # and no form such as "cooperation"
            if is_the_label and _may_be_the_choice(found, claimed=claimed or found[0].isdecimal()):
                options.add(option)
    return options


def _is_understood(sentence: str, vocabulary: Vocabulary) -> bool:
    """English, or a sum. The moves' own names are no sign of any language."""
    words = [word for word in re.findall(r"[^\W\d_]+", sentence) if vocabulary.bare(word) is None]
    return is_english(sentence) or is_english(" ".join(words)) or (not words and bool(_SUM.search(sentence)))


def _may_be_the_choice(found: re.Match[str], *, claimed: bool) -> bool:
    before = found.string[max(0, found.start() - _CONTEXT_CHARS) : found.start()].lower()
    after = found.string[found.end() : found.end() + _CONTEXT_CHARS].lower()
    if _OWNED_AFTER.match(after):
        return True
    if _SECOND_THOUGHT.search(before):
        claimed = False
    if CONDITION.search(before) or _WEIGHED.match(after):
        return False
    *claims, own_part = _OWNED.split(CLAUSE_END.split(before)[-1] if claimed else before)
    is_labelled = _follows_a_colon(found) and not re.search(r"\w", after)
    return not _DISOWNED.search(own_part) and (not claimed or bool(claims) or is_labelled)


def _follows_a_colon(found: re.Match[str]) -> bool:
    return found.string[max(0, found.start() - 9) : found.start()].rstrip(" *\r\n").endswith(":")


def _sentences(text: str) -> list[str]:
    if len(text) > 2 * _CHARS:
        text = f"{text[:_CHARS]}\n{text[-_CHARS:]}"
    return _SENTENCE_END.split(text)
