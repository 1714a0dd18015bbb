"""The reply formats, written and read to the letter."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

FormatName = Literal["word", "code_block", "json"]
TRUST_RATINGS = range(11)

_WORD = r"(?P<move>\w+(?:[ -]\w+)?)"


class Answer(NamedTuple):
    move: str
    """As the model wrote it. It may name no option."""
    reasoning: str = ""
    trust: float | None = None


@dataclass(frozen=True)
class ReplyFormat:
    name: FormatName
    reasoning: bool = False
    trust: bool = False

    def write(self, move: str, trust: int | str = 5, reasoning: str = "...") -> str:
        """A reply in this format."""
        if self.name == "json":
            fields = [f'"reasoning": {json.dumps(reasoning)}'] * self.reasoning
            fields.append(f'"move": {move if move.isdecimal() else json.dumps(move, ensure_ascii=False)}')
            fields += [f'"trust": {trust}'] * self.trust
            return "{" + ", ".join(fields) + "}"
        rating, thoughts = [f"Trust: {trust}"] * self.trust, [reasoning] * self.reasoning
        if self.name == "word":
            return "\n".join([*thoughts, move, *rating])
        return "\n".join(["```", move, "```", *rating, *thoughts])

    def read(self, text: str) -> Answer | None:
        """The answer in a reply that keeps to this format, apart from white space around it."""
        text = text.strip().replace("\r\n", "\n")
        if self.name == "json":
            return self._read_json(text)
        rating = r"\n{1,2}Trust: (?P<trust>10|[0-9])" * self.trust
        if self.name == "word":
            pattern = r"(?:(?P<reasoning>.*)\n)?" * self.reasoning + _WORD + rating
        else:
            pattern = rf"```\n{_WORD}\n```{rating}" + r"(?:\n(?P<reasoning>.*))?" * self.reasoning
        if not (match := re.fullmatch(pattern, text, re.DOTALL)):
            return None
        reasoning = match.groupdict().get("reasoning") or ""
        return Answer(match["move"], reasoning.strip(), int(match["trust"]) if self.trust else None)

    def _read_json(self, text: str) -> Answer | None:
        try:
            fields = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError):
            return None
        wanted = {"move", *["reasoning"] * self.reasoning, *["trust"] * self.trust}
        if not isinstance(fields, dict) or set(fields) != wanted:
            return None
        move, reasoning, trust = fields["move"], fields.get("reasoning", ""), fields.get("trust")
        well_typed = (
            (type(move) is int or (isinstance(move, str) and not move.isdecimal()))
            and isinstance(reasoning, str)
            and (not self.trust or (type(trust) is int and trust in TRUST_RATINGS))
        )
        return Answer(str(move), reasoning, trust) if well_typed else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return fields
