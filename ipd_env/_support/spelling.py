"""Which valid name a misspelt one was meant to be."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_SHORTEST_HINT = 3
_LETTERS_A_SLIP = 4
_LONGEST_COMPARED = 100


def nearest_name(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that this one misspells, or else abbreviates or extends. None if none is close."""
    words = _words(name)
    candidates = {candidate: _words(candidate) for candidate in valid}
    for is_close in (_misspells, _abbreviates, _extends):
        if close := [candidate for candidate, own in candidates.items() if is_close(words, own)]:
            return max(close, key=lambda each: SequenceMatcher(None, words, candidates[each]).ratio())
    return None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name[:_LONGEST_COMPARED].casefold()))


def _misspells(given: str, valid: str) -> bool:
    """At most one letter in four is wrong, missing, extra or swapped; a short word may have one."""
    given, valid = given.replace(" ", ""), valid.replace(" ", "")
    length = max(len(given), len(valid))
    if length < _SHORTEST_HINT:
        return given == valid != ""
    slips = length - max(_shared_letters(given, valid), _shared_letters(given[::-1], valid[::-1]))
    return slips <= max(1, length // _LETTERS_A_SLIP)


def _shared_letters(first: str, second: str) -> int:
    """The matcher is greedy from the left, so it can find more from the other end."""
    return sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())


def _abbreviates(given: str, valid: str) -> bool:
    """As "temp" does "temperature", "turns" does "chat_turns", and "tft" does "tit_for_tat"."""
    initials = "".join(word[0] for word in valid.split())
    return len(given) >= _SHORTEST_HINT and (f" {given}" in f" {valid}" or given == initials)


def _extends(given: str, valid: str) -> bool:
    """As "num_rounds" does "rounds"."""
    return len(valid) >= _SHORTEST_HINT and f" {valid} " in f" {given} "
