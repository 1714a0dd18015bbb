"""Reading a reply as a person would: set-off answers first, then single lines, then prose."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ipd_llm_policies._replies.formats import TRUST_RATINGS
from ipd_llm_policies._replies.labels import Label, has_an_unclear_owner, label_of
from ipd_llm_policies._replies.prose import NOUN, closing_choice, is_disclaimed, read_prose
from ipd_llm_policies._replies.rivals import unexplained, unreadable
from ipd_llm_policies._replies.vocabulary import Vocabulary

NO_SUCH_OPTION = -1

_MOVE_KEYS = ("move", "action", "choice", "decision", "answer", "cell", "position", "throw")
_MAX_JSON_STARTS = 20
_MAX_CANDIDATES = 1_000
_OPEN_TO_DOUBT = (Label.REASON, Label.UNCLEAR)
# Also matches what is only nearly JSON: single quotes, bare words, a trailing comma.
_MOVE_FIELD = re.compile(
    rf"""(?:\{{\s{{0,40}}["']?|,\s{{0,40}}["'])(?:{"|".join(_MOVE_KEYS)})["']? ?:\s{{0,40}}"""
    r"""("[^"\n]{0,80}"|'[^'\n]{0,80}'|[\w.-]{1,40}(?=\s{0,40}[,}]))""",
    re.IGNORECASE,
)
_SET_OFF = re.compile(
    r"```(?:\w{0,20}[ \r]{0,4}\n(?!\s{0,9}```))?([^`]{1,80})```"
    r"|<(?:answer|move|action)>([^<]{1,80})</\w{0,9}>?"
    r"|(?:\${1,2}|\\[(\[])?\s{0,9}\\boxed ?\{(?:\s?\\[a-z]{1,12} ?\{){0,3}([^{}]{1,80})\}(?:\s?\}){0,3}"
    r"(?:\s{0,9}(?:\${1,2}|\\[)\]]))?",
    re.IGNORECASE,
)
_CANDIDATE = re.compile(
    rf"(?P<object>```(?:json)?\s{{0,9}}\{{[^{{}}]*\}}\s{{0,9}}```|\{{[^{{}}]*\}})|{_SET_OFF.pattern}"
    r"|^(?P<line>(?:(?!```|<[am])[^\n{}]){1,80})$",
    re.IGNORECASE | re.MULTILINE,
)
_JOINT = re.compile(r"(?:[\s`,/]|\bor\b|\band\b)*", re.IGNORECASE)
_CORRECTION = re.compile(
    rf"\b(?:my )?(?:final|actual|real) {NOUN}|\bmy (?:own )?{NOUN}\W{{0,2}}:|\bactually,"
    rf"|\b\w{{1,40}}\W{{0,3}} is my {NOUN}",
    re.IGNORECASE,
)
_TRUST = re.compile(
    r"""\*{0,2}\btrust(?:[ _](?:rating|level|score))?["'*]{0,3} ?[:=][ "'*]{0,4}"""
    r"(\d{1,3}(?:\.\d{1,3})?)(?![\d%])(?: ?(?:/|out of) ?(\d{1,3}))?[*.]{0,3}",
    re.IGNORECASE,
)


class Reading(NamedTuple):
    options: set[int]
    """Empty when no move is chosen; several when the reply is ambiguous."""
    reasoning: str
    trust: float | None


class _Candidate(NamedTuple):
    """A move that is set off from the text around it."""

    start: int
    end: int
    options: set[int]
    label: Label
    is_bare: bool
    """It has a line to itself, but no markup that calls it an answer."""


def read_tolerantly(text: str, vocabulary: Vocabulary, *, cut_off: bool, reasoning: bool) -> Reading:
    """`reasoning` says whether the prompt asked for it, so that it may well follow the answer."""
    candidates = list(islice(_candidates(text, vocabulary), _MAX_CANDIDATES + 1))
    if len(candidates) > _MAX_CANDIDATES:  # the model is stuck in a loop
        return Reading(set(), text, None)
    own_words = _own_words(candidates, text)
    reading = _read_own_words(own_words, vocabulary, cut_off)
    options = reading.options
    if len(options) == 1:
        rivals = _rivals(candidates, text, vocabulary)
        options = options | rivals | _doubts(options, candidates, text, vocabulary, reasoning)
    return Reading(options, reading.reasoning if own_words == text else text, reading.trust)


def _candidates(text: str, vocabulary: Vocabulary) -> Iterator[_Candidate]:
    end, label = 0, Label.NONE
    listed: set[int] = set()
    for found in _CANDIDATE.finditer(text):
        if found["object"]:
            fields = _MOVE_FIELD.findall(found[0])
            options = {_bare(field, vocabulary) for field in fields}
        else:
            name = found["line"] or "".join(_SET_OFF.findall(found[0])[0])
            fields, options = [], {_bare(name, vocabulary)}
        named = {option for option in options if option is not None}
        if named or fields:
            before = text[end : found.start()]
            if not _JOINT.fullmatch(before):  # the items of a list share its label, and rival each other
                label, listed = label_of(before, vocabulary), set()
            end, listed = found.end(), listed | named
            if label not in (Label.CHOICE, Label.REASON) and is_disclaimed(text[end : end + 300]):
                label = Label.NO_CHOICE
            yield _Candidate(found.start(), end, listed, label, is_bare=bool(found["line"]))


def _own_words(candidates: list[_Candidate], text: str, since: int = 0) -> str:
    """The text with "null" for each move that is no choice, which keeps any JSON around it valid."""
    quoted = [each for each in candidates if each.label is Label.NO_CHOICE and each.start >= since]
    starts, ends = [each.start for each in quoted], [each.end for each in quoted]
    kept = zip([since, *ends], [*starts, len(text)], strict=True)
    return "null".join(text[end:start] for end, start in kept)


def _prose(candidates: list[_Candidate], text: str) -> str:
    """The writer's own words, less code blocks, JSON and answer tags."""
    return _CANDIDATE.sub(lambda found: found["line"] or "\n", _TRUST.sub("", _own_words(candidates, text)))


def _rivals(candidates: list[_Candidate], text: str, vocabulary: Vocabulary) -> set[int]:
    """The moves with a claim as good as that of the one read. Any that differs makes the reply ambiguous."""
    kept = [each for each in candidates if each.label is not Label.NO_CHOICE]
    if not kept:
        return set()
    last = kept[-1]
    rivals = {option for each in kept if each.label is Label.CHOICE for option in each.options}
    if last.label in _OPEN_TO_DOUBT:
        rivals |= {option for each in kept if each.label in _OPEN_TO_DOUBT for option in each.options}
    if last.label in (*_OPEN_TO_DOUBT, Label.AFTER_A_FORECAST):
        rivals |= read_prose(_prose(candidates, text), vocabulary, firm=True)
    if last.is_bare and last.label is Label.NONE:
        rivals |= closing_choice(text[: last.start], vocabulary)
    after = text[last.end :]
    if not after.strip():
        return rivals | last.options
    if correction := _CORRECTION.search(after):
        rivals |= read_prose(after[correction.start() :], vocabulary, firm=True)
    return rivals


def _doubts(
    read: set[int], candidates: list[_Candidate], text: str, vocabulary: Vocabulary, reasoning: bool
) -> set[int]:
    """An answer that nothing shows to be the writer's own stands only if no other move may be meant."""
    answers = [each for each in candidates if each.options == read and each.label is not Label.NO_CHOICE]
    if _is_all_json(text):
        return set()
    prose = _prose(candidates, text)
    is_claimed = any(each.label is Label.CHOICE for each in answers)
    if is_claimed or read_prose(prose, vocabulary, alone=False) == read:
        return unreadable(prose, vocabulary) if has_an_unclear_owner(text, vocabulary) else set()
    if not answers or answers[-1].label is Label.UNCLEAR:
        return unexplained(prose, vocabulary, claimed=not answers)
    after = _TRUST.sub("", _own_words(candidates, text, since=answers[-1].end))
    if answers[-1].is_bare:
        return unexplained(after, vocabulary, claimed=True)
    return unreadable(after, vocabulary, after_a_colon=reasoning and answers[-1].start == 0)


def _read_own_words(text: str, vocabulary: Vocabulary, cut_off: bool) -> Reading:
    trust = _trust(text)
    if objects := _json_answers(text):
        moves = [value for pairs in objects for key, value in pairs if key.lower() in _MOVE_KEYS]
        reasons = [value for key, value in objects[-1] if key.lower().startswith("reason")]
        options = _named_by_fields(moves, vocabulary)
        return Reading(options, str(reasons[0]) if reasons else _beyond_json(text), trust)
    if fields := _MOVE_FIELD.findall(text):
        return Reading(_named_by_fields(fields, vocabulary), text, trust)

    text = _TRUST.sub("", text).strip()
    set_off = {_bare("".join(groups), vocabulary) for groups in _SET_OFF.findall(text)}
    if options := {option for option in set_off if option is not None}:
        return Reading(options, _SET_OFF.sub("", text).strip(), trust)
    lines = [line for line in text.splitlines() if line.strip()]
    if cut_off or re.match(r'(?:```json)?\s{0,40}\{\s{0,40}"', text):  # JSON without a move is no prose
        return Reading(set(), text, trust)
    if lines and (last := _bare(lines[-1], vocabulary)) is not None:
        rivals = {vocabulary.bare(line) for line in (lines[0], *lines[-2:])}
        options = {last} | {option for option in rivals if option is not None}
        return Reading(options, text.removesuffix(lines[-1]).strip(), trust)
    if lines and (first := vocabulary.bare(lines[0])) is not None:
        return Reading({first} | read_prose(text, vocabulary, firm=True), text, trust)
    return Reading(read_prose(text, vocabulary), text, trust)


def _bare(text: str, vocabulary: Vocabulary) -> int | None:
    option = vocabulary.bare(text)
    if option is None and vocabulary.is_numeric and re.fullmatch(r"-?\d{1,9}", text.strip()):
        return NO_SUCH_OPTION
    return option


def _is_all_json(text: str) -> bool:
    """With the move at its top. One further in may be under any label."""
    try:
        fields = json.loads(text.strip("`").removeprefix("json"), strict=False)
    except (ValueError, RecursionError):
        return False
    return isinstance(fields, dict) and any(key.lower() in _MOVE_KEYS for key in fields)


def _json_answers(text: str) -> list[tuple[tuple[str, Any], ...]]:
    """The fields of each JSON object that has a move. They stay pairs, so that a repeated key shows."""
    decoder = json.JSONDecoder(object_pairs_hook=tuple)
    answers, end = [], 0
    for start in islice(re.finditer(r'\{\s{0,40}"', text), _MAX_JSON_STARTS):
        if start.start() < end:
            continue
        try:
            pairs, stop = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if any(key.lower() in _MOVE_KEYS for key, _ in pairs):
            answers.append(pairs)
            end = stop
    return answers


def _beyond_json(text: str) -> str:
    outside = text[: text.find("{")] + text[text.rfind("}") + 1 :]
    return re.sub(r"```(?:json)?", "", outside).strip()


def _named_by_fields(values: list[Any], vocabulary: Vocabulary) -> set[int]:
    options: set[int] = set()
    for value in {str(value) for value in values if isinstance(value, str | int | float)}:
        option = vocabulary.bare(value)
        options |= read_prose(value, vocabulary) if option is None else {option}
    names_something = any(isinstance(value, str | int) and value != "" for value in values)
    return options or ({NO_SUCH_OPTION} if names_something else set())


def _trust(text: str) -> float | None:
    top = TRUST_RATINGS[-1]
    for rating, scale in _TRUST.findall(text)[-1:]:
        if float(rating) <= top and scale in ("", str(top)):
            return float(rating)
    return None
