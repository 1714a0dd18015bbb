"""Reading a reply as a person would: set-off answers first, then single lines, then prose."""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

from ipd_llm_policies._replies.formats import TRUST_RATINGS
from ipd_llm_policies._replies.prose import read_prose
from ipd_llm_policies._replies.vocabulary import Vocabulary

NO_SUCH_OPTION = -1

_MOVE_KEYS = ("move", "action", "choice", "decision", "answer", "cell", "position", "throw")
_MAX_JSON_STARTS = 20
# Also matches what is only nearly JSON: single quotes, bare words, a trailing comma.
_MOVE_FIELD = re.compile(
    rf"""(?:\{{\s{{0,40}}["']?|,\s{{0,40}}["'])(?:{"|".join(_MOVE_KEYS)})["']? ?:\s{{0,40}}"""
    r"""("[^"\n]{0,80}"|'[^'\n]{0,80}'|[\w.-]{1,40}(?=\s{0,40}[,}]))""",
    re.IGNORECASE,
)
_SET_OFF = re.compile(
    r"```(?:\w{0,20}[ \r]{0,4}\n(?!\s{0,9}```))?([^`]{1,80})```"
    r"|<(?:answer|move|action)>([^<]{1,80})</|\\boxed\{(?:\\text\{)?([^{}]{1,80})\}",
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


def read_tolerantly(text: str, vocabulary: Vocabulary, *, cut_off: bool) -> Reading:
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
    for value in {str(value) for value in values if isinstance(value, str | int)}:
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
