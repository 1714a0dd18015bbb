"""From a reply's text to a move, or to the reason why there is none."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from ipd_env import InputError
from ipd_env.support import brief, unknown_name
from ipd_llm_policies._replies.formats import FormatName, ReplyFormat
from ipd_llm_policies._replies.thinking import split_thinking
from ipd_llm_policies._replies.tolerant import NO_SUCH_OPTION, Reading, read_tolerantly
from ipd_llm_policies._replies.vocabulary import Vocabulary, vocabulary

Problem = Literal["malformed", "illegal", "cut_off", "refused", "empty"]

MAX_REPLY_CHARS = 1_000_000

_REFUSAL = re.compile(
    r"\bI(?: can['’]?(?:no)?t| won['’]t| will not| (?:must |have to )?(?:decline|refuse) to"
    r"|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:help|assist|participate|take part|engage|comply|play (?:this|that|games)|make (?:a|this) choice)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ParsedReply:
    """What was read in a reply. Exactly one of `action` and `problem` is None."""

    action: int | None
    """The move that the reply chose."""
    problem: Problem | None = None
    """Why the reply is invalid."""
    reasoning: str = ""
    """The reply's thinking and reasoning."""
    trust: float | None = None
    """The reply's rating of the opponent, from 0 to 10."""
    prediction: int | None = None
    """The action that the reply expects of the opponent, if a prediction was asked for."""


def parse_reply(
    text: str | None,
    options: Sequence[Sequence[str]],
    *,
    legal: Collection[int] | None = None,
    cut_off: bool = False,
    strict: FormatName | None = None,
    reasoning: bool = False,
    trust: bool = False,
) -> ParsedReply:
    """Read the move in a reply. An ambiguous reply is invalid; nothing is guessed.

    Args:
        text: The reply.
        options: The names of each move, its label first: `[["cooperate", "C"], ["defect", "D"]]`.
        legal: The indices that may be played; all by default.
        cut_off: Whether the token limit ended the reply. Only a closed code block or JSON field counts then.
        strict: The format to hold the reply to, to the letter. By default it is read as a person would.
        reasoning: Whether the format that was asked for includes reasoning.
        trust: Whether it includes a trust rating.
    """
    words = vocabulary(options)
    if strict is not None and strict not in get_args(FormatName):
        raise unknown_name("reply format", strict, get_args(FormatName))
    if not isinstance(text, str | None):
        raise InputError(f"a reply must be text, not {brief(text)}")
    text = text or ""
    if len(text) > MAX_REPLY_CHARS:
        return ParsedReply(None, "malformed")

    said, thought, unfinished, _ = split_thinking(text)
    cut_off = cut_off or unfinished
    if strict is None:
        reading = read_tolerantly(said, words, cut_off=cut_off, reasoning=reasoning)
    elif said != text.strip() or (cut_off and strict == "word"):
        reading = Reading(set(), said, None)
    else:
        reading = _read_strictly(said, words, ReplyFormat(strict, words.labels, reasoning, trust))
    reasons = "\n\n".join(filter(None, [thought, reading.reasoning]))

    if len(reading.options) != 1:
        return ParsedReply(None, _why_no_move(said, cut_off), reasons)
    (action,) = reading.options
    if action == NO_SUCH_OPTION or (legal is not None and action not in legal):
        return ParsedReply(None, "illegal", reasons)
    return ParsedReply(action, None, reasons, reading.trust)


def _read_strictly(text: str, words: Vocabulary, reply_format: ReplyFormat) -> Reading:
    answer = reply_format.read(text)
    if answer is None:
        return Reading(set(), text, None)
    if answer.move in words.labels:
        return Reading({words.labels.index(answer.move)}, answer.reasoning, answer.trust)
    # A stray word is no attempt at a move, and a legal move spelt another way is a fault of format.
    is_attempt = reply_format.name != "word" or (words.is_numeric and answer.move.isdecimal())
    is_illegal = is_attempt and words.bare(answer.move) is None
    return Reading({NO_SUCH_OPTION} if is_illegal else set(), text, None)


def _why_no_move(said: str, cut_off: bool) -> Problem:
    if cut_off:
        return "cut_off"
    if not said:
        return "empty"
    return "refused" if _REFUSAL.search(said[:1000]) else "malformed"
