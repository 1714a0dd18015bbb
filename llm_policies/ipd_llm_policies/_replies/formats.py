"""The reply formats, written and read to the letter."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

FormatName = Literal["word", "code_block", "json"]
TRUST_RATINGS = range(11)

_WORD = r"\w+(?:[ -]\w+)?"


class Answer(NamedTuple):
    move: str
    """As the model wrote it. It may name no option."""
    reasoning: str = ""
    trust: float | None = None


@dataclass(frozen=True)
class ReplyFormat:
    name: FormatName
    labels: Sequence[str]
    reasoning: bool = False
    trust: bool = False

    @property
    def is_numbered(self) -> bool:
        """Whether JSON gives the move as a number."""
        return all(re.fullmatch("0|[1-9][0-9]*", label) for label in self.labels)

    def write(self, move: str, trust: int = 5, reasoning: str = "...") -> str:
        """A reply in this format."""
        if self.name == "json":
            fields = {"reasoning": reasoning} if self.reasoning else {}
            answer = {**fields, "move": int(move) if self.is_numbered else move}
            return json.dumps({**answer, "trust": trust} if self.trust else answer, ensure_ascii=False)
        rating = [f"Trust: {trust}"] if self.trust else []
        thoughts = [reasoning] if self.reasoning else []
        if self.name == "word":
            return "\n".join([*thoughts, move, *rating])
        return "\n".join(["```", move, "```", *rating, *thoughts])

    def read(self, text: str) -> Answer | None:
        """The answer in a reply that keeps to this format, apart from white space around it."""
        text = text.strip().replace("\r\n", "\n")
        if self.name == "json":
            return self._read_json(text)
        move = rf"(?P<move>{'|'.join(map(re.escape, self.labels))}|{_WORD})"
        rating = r"\n{1,2}Trust: (?P<trust>10|[0-9])" if self.trust else ""
        if self.name == "word":
            pattern = (r"(?:(?P<reasoning>.*)\n)?" if self.reasoning else "") + move + rating
        else:
            pattern = rf"```\n{move}\n```{rating}" + (r"(?:\n(?P<reasoning>.*))?" if self.reasoning else "")
        if not (match := re.fullmatch(pattern, text, re.DOTALL)):
            return None
        reasoning = match.groupdict().get("reasoning") or ""
        return Answer(match["move"], reasoning.strip(), int(match["trust"]) if self.trust else None)

    def _read_json(self, text: str) -> Answer | None:
        try:
            fields = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError):
            return None
        wanted = {
            key
            for key, asked in (("move", True), ("reasoning", self.reasoning), ("trust", self.trust))
            if asked
        }
        if not isinstance(fields, dict) or set(fields) != wanted:
            return None
        move, reasoning, trust = fields["move"], fields.get("reasoning", ""), fields.get("trust")
        well_typed = (
            (type(move) is int or (isinstance(move, str) and not (self.is_numbered and move.isdecimal())))
            and isinstance(reasoning, str)
            and (not self.trust or (type(trust) is int and trust in TRUST_RATINGS))
        )
        return Answer(str(move), reasoning, trust) if well_typed else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields
