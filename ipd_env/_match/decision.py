"""A move with the story of how it was chosen."""

import operator
from collections.abc import Sequence
from typing import Self


class Decision(int):
    """An action that carries how it was chosen into the match record. The opponent sees none of it.

    `fallback` marks a move that the player didn't choose; `problems` has an entry for each invalid reply.
    `prediction` is the move that the player expected of its opponent in this round.
    """

    reasoning: str
    fallback: bool
    trust: float | None
    problems: tuple[str, ...]
    prediction: int | None

    def __new__(
        cls,
        action: int,
        *,
        reasoning: str = "",
        fallback: bool = False,
        trust: float | None = None,
        problems: Sequence[str] = (),
        prediction: int | None = None,
    ) -> Self:
        decision = super().__new__(cls, operator.index(action))
        decision.reasoning, decision.problems = str(reasoning), tuple(map(str, problems))
        decision.fallback, decision.trust = bool(fallback), None if trust is None else float(trust)
        decision.prediction = None if prediction is None else operator.index(prediction)
        return decision
