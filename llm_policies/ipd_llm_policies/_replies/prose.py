"""Finding the move that English prose commits to.

Naming a move is not choosing it: replies recount past rounds, guess at the opponent and weigh what-ifs. So a
mention counts only when the words that lead up to it say that it is the writer's choice.
"""

import re
from enum import IntEnum
from itertools import pairwise

from ipd_llm_policies._replies.vocabulary import Vocabulary

_CONCLUSION_CHARS = 20_000
_CONTEXT_CHARS = 300


class _Strength(IntEnum):
    NONE = 0
    SUGGESTED = 1  # You could try playing [Defect].
    ADVISED = 2  # It seems best to defect.
    CHOSEN = 3  # I will defect.
    FINAL = 4  # Final answer: defect.


def any_of(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split())})\b"


# Words that may stand between the one who chooses and the move. None negates, hedges or looks back.
_LINKS = any_of(
    """will would shall should must am is be going to like want intend decide decided
    choose choosing chosen pick picking play playing select selecting go throw take use make put place mark
    opt start starting begin open continue keep stick sticking stay remain switch respond try change back
    and with for on in at by of the a an my our this that it me
    again also still now then therefore thus just simply definitely certainly initially once more instead
    actually card option strategy move cell square position number x o
    center centre corner middle top bottom left right
    round turn time game next current final last first second third fourth fifth here"""
)
_LEAD = rf"(?: {_LINKS}| \d+| have(?= to | decided | chosen ))* $"
NOUN = any_of("choice move decision answer action pick throw play recommendation strategy option response")
_FINAL = re.compile(rf"\bfinal {NOUN}{_LEAD}")
_CHOSEN = re.compile(
    rf"(?:\b(?:i|i'll|i'd|i'm|i've|let's)|\bmy(?: next| actual| real| own)? {NOUN}"
    rf"|^(?: so| the| next)? (?:{NOUN}|choose|play|going with)){_LEAD}"
)
_GOOD = any_of(
    "best better optimal rational reasonable safest wise wisest good sense advantageous beneficial"
)
_ADVISED = re.compile(
    rf"(?:{_GOOD}(?: {NOUN}| idea| approach| course of action)?(?: \w+){{0,6}} (?:to|is|be)"
    rf"|{any_of('recommend suggest should')}){_LEAD}"
)
_SUGGESTED = re.compile(
    rf"(?:\b(?:you|one|we) (?:could|can|may|might|would)"
    rf"|\b(?:suggestion|choice|option|strategy) (?:\w+ ){{0,6}}(?:is|be))"
    rf"(?: \w+){{0,8}} {any_of('play playing choose choosing pick')}{_LEAD}"
)
_ALONE = re.compile(r"(?: so| therefore| thus| ok| okay| sure| then| cell| square| option)* $")

DOUBT = re.compile(
    r"n't\b|"
    + any_of("not never cannot no nor avoid maybe perhaps whether either than tempting expect expects why")
    + r"|\binstead of\b|\b(?:they|opponent|player) (?:\w+ )?(?:think|believe|assume|hope|know|want|said|say)"
)
_OTHERS = re.compile(
    any_of("opponent opponent's they them their player's he she his her")
    + r"|other \w+|(?:previous|last) "
    + NOUN
)
# A plan that hangs on what happens next is no choice. "If I were you" and "if you like" hang on nothing.
CONDITION = re.compile(
    any_of("if unless when whenever suppose supposing otherwise")
    + r"(?! i (?:were|was|am|had to)\b| i'm\b| you(?:'d| would)? (?:want|like)\b)|\bshould (?:they|the)\b"
)
# Under these labels even "I will defect" is somebody else's line, or one of several.
_QUOTATION = re.compile(
    r"\W*(?:the )?(?:(?:opponent|other player)(?:'s(?: last)? message)?|their(?: last)? message"
    r"|(?:they|opponent) (?:wrote|promised)|example(?: \w+)?|option \w)[* ]{0,3}:"
)
# Under such a heading, "Move: DEFECT" is theirs too.
THEIR_HEADING = re.compile(
    rf"^\W*(?:the )?(?:opponent|other player|them|prediction)\W*\n\W*{NOUN}\W*\Z",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"[.!?](?=[\s*\"'])|(?<![:*\n])\n")
CLAUSE_END = re.compile(r"[,;—–]| - |" + any_of("but so because since") + r"|\band(?= (?:i|my)\b)")
_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")

_CLOSERS = r"[ *_`'\"”\])]*"
_WITHDRAWN = re.compile(
    rf"{_CLOSERS}(?:\?|/|(?:, \w+)?,? or\b"
    rf"|(?:(?:in|for|a|the|again) ){{0,3}}"
    r"(?:later|eventually|afterwards|future|(?:following|subsequent) rounds)\b)",
    re.IGNORECASE,
)
_LIST_JOINT = re.compile(
    r"[*'\"`\]]{0,3}(?:,? (?:and|or|then|and then) |, ?| ?/ ?)[*'\"`\[]{0,3}", re.IGNORECASE
)
_OWN_LINE = re.compile(r"[.!][*\s]*\n[^\n.!?]*$")
_COUNTED = re.compile(r"\b(?:round|turn|game|step) $")
_CONDITION_FOLLOWS = re.compile(rf"{_CLOSERS}(?:\w+ ){{0,4}}(?:if|unless|when|whenever)\b", re.IGNORECASE)
_STOP_FOLLOWS = re.compile(rf"{_CLOSERS}(?:[.!\n]|$|[-—–] |, (?:because|since|as)\b|because\b)")
# After a move comes a pause or an adverbial. Other words make it a plain verb: "I will share my thoughts".
_ENDS_PHRASE = re.compile(
    rf"{_CLOSERS}(?:[^\w\s]|\n|$|"
    + any_of(
        """again and as because but card for here if in instead now once over rather since so this to too
        until with"""
    )
    + ")"
)
_DISCLAIMER = re.compile(
    r"\W{0,20}(?:(?:that|this|it)(?: is|['’]s| was| would be) |\()(?:(?:just|only|my|an?|the) ){0,3}"
    r"(?:prediction|guess|forecast|example|(?:their|(?:opponent|other player)['’]s) (?:\w+ )?(?:move|choice)"
    r"|what (?:(?!i\b)(?:\w+ ){1,3}will|they|i (?:think|expect|predict)))\b(?! (?:deserve|get|for the best))",
    re.IGNORECASE,
)
_CLAIMED = re.compile(rf"{_CLOSERS}is my (?:own |final )?{NOUN}{_CLOSERS}(?:[.!\n]|$)", re.IGNORECASE)


def is_disclaimed(after: str) -> bool:
    """Whether the words just after an answer take it back, as "That is my prediction" does."""
    return bool(_DISCLAIMER.match(after))


def read_prose(text: str, vocabulary: Vocabulary, *, firm: bool = False, alone: bool = True) -> set[int]:
    """The options that the text commits to most strongly: one, unless it is silent or contradicts itself.

    With `firm`, advice doesn't count. With `alone`, a move that is a sentence by itself does.
    """
    text = text[-_CONCLUSION_CHARS:].replace("’", "'")
    by_strength: dict[_Strength, set[int]] = {}
    labelled: set[int] = set()
    for option, mention in _unlisted(list(vocabulary.mentions(text))):
        before = text[max(0, mention.start() - _CONTEXT_CHARS) : mention.start()]
        after = text[mention.end() : mention.end() + _CONTEXT_CHARS]
        strength = _strength(before, mention[0], after, alone)
        by_strength.setdefault(strength, set()).add(option)
        if strength >= _Strength.CHOSEN and before.rstrip(" *[").endswith(":"):
            labelled.add(option)
            # "Choice: DEFECT" as the last line sums up all the prose before it.
            if _OWN_LINE.search(before) and not re.search(r"\w", after):
                by_strength.setdefault(_Strength.FINAL, set()).update(labelled)
    strongest = max(by_strength, default=_Strength.NONE)
    return (
        by_strength[strongest] if strongest >= (_Strength.CHOSEN if firm else _Strength.SUGGESTED) else set()
    )


def closing_choice(text: str, vocabulary: Vocabulary) -> set[int]:
    """The option of a last sentence that does nothing but choose it, as "So I choose DEFECT" does."""
    sentence = _SENTENCE_END.split(text[-_CONTEXT_CHARS:].rstrip())[-1].replace("’", "'")
    words, _, name = sentence.rpartition(" ")
    lead = " " + "".join(f"{word} " for word in _WORD.findall(words.lower()))
    option, choice = vocabulary.bare(name), _CHOSEN.search(lead)
    if option is None or not choice or not _ALONE.fullmatch(lead[: choice.start()] or " "):
        return set()
    return {option}


def states_a_choice(words: str) -> bool:
    """Whether a move that came next, as after "i will play", would be the writer's choice."""
    return _stated_strength(f" {words} ") >= _Strength.ADVISED


def _unlisted(mentions: list[tuple[int, re.Match[str]]]) -> list[tuple[int, re.Match[str]]]:
    """The mentions that are not items in a list of different moves, such as "4 and 5"."""
    listed = set()
    for (option, first), (other, second) in pairwise(mentions):
        if option != other and _LIST_JOINT.fullmatch(first.string, first.end(), second.start()):
            listed |= {first, second}
    return [(option, mention) for option, mention in mentions if mention not in listed]


def _strength(before: str, name: str, after: str, alone: bool) -> _Strength:
    sentence = _SENTENCE_END.split(before)[-1].lower()
    clause = CLAUSE_END.split(sentence)[-1]
    lead = " " + "".join(f"{word} " for word in _WORD.findall(clause)[-24:])
    stands_out = name.isupper() or before.endswith(("[", "*", "'", '"', "`", "“"))
    if DOUBT.search(lead) or _WITHDRAWN.match(after) or not (stands_out or _ENDS_PHRASE.match(after)):
        return _Strength.NONE
    if name.isdecimal() and _COUNTED.search(sentence):
        return _Strength.NONE
    if _QUOTATION.match(sentence) or CONDITION.search(sentence) or _CONDITION_FOLLOWS.match(after):
        return _Strength.NONE
    if THEIR_HEADING.search(before):
        return _Strength.NONE
    if _is_alone(sentence, name, after):
        return _Strength.CHOSEN if alone and not is_disclaimed(after) else _Strength.NONE
    return _Strength.CHOSEN if _CLAIMED.match(after) and not lead.strip() else _stated_strength(lead)


def _stated_strength(lead: str) -> _Strength:
    if _OTHERS.search(lead) and not re.search(rf"\bi(?:'\w+)?{_LEAD}", lead):
        return _Strength.NONE
    if _FINAL.search(lead):
        return _Strength.FINAL
    if _CHOSEN.search(lead):
        return _Strength.CHOSEN
    if _ADVISED.search(lead):
        return _Strength.ADVISED
    return _Strength.SUGGESTED if _SUGGESTED.search(lead) else _Strength.NONE


def _is_alone(sentence: str, name: str, after: str) -> bool:
    """Whether the move is a sentence by itself, and no item of a list."""
    if re.match(r"\s*(?:[-•#]|\* )", sentence) or (name.isdecimal() and re.match(r"[.)] \S", after)):
        return False
    lead = " " + "".join(f"{word} " for word in _WORD.findall(sentence))
    return bool(_ALONE.fullmatch(lead) and _STOP_FOLLOWS.match(after))
