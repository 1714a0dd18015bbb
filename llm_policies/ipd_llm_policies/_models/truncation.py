"""Noticing that a server shortened a prompt. The only sign is the number of tokens that it reports.

No rule assumes a number of characters for a token, which differs with the language. Each is a least number
of tokens that the whole prompt must have.
"""

import re
from collections import Counter
from dataclasses import dataclass

# Tokenizers split text at least this finely: words, groups of digits, and marks that lead into no word.
_LETTER = r"[A-Za-z\x80-\U0010ffff]"
_PIECE = re.compile(rf"{_LETTER}+|[0-9]{{1,3}}|[!-/:-@\[-`{{-~]+(?!{_LETTER})")
_SMALLEST_WINDOW = 500  # a lower count comes from a short prompt or from loose counting, not from a cut
_USUAL_CHARACTERS_A_TOKEN = 5  # up to here a count raises no suspicion, and the pieces are not counted
_MARGIN = 0.9
_LOOSE_MARGIN = 0.8
_DIGITS_ALIKE = str.maketrans("123456789", "0" * 9)  # a new score takes the tokens of the old one
_STEEP_FALL = 0.75  # more than the chat templates of a router's hosts differ by


@dataclass
class PromptWatch:
    """Follows the counts that one server gives for one model."""

    least_tokens_a_piece: float = _MARGIN
    peak: int = 0
    """The highest count so far."""
    peak_prompt: str = ""
    counts_vary: bool = False

    def was_cut(self, prompt: str, input_tokens: int, cached_tokens: int) -> bool:
        most = input_tokens + cached_tokens  # in case the server counts cached tokens apart
        if not most:
            return False
        if self._has_too_few_tokens(prompt, most) or self._has_stopped_growing(prompt, input_tokens, most):
            return True
        if input_tokens > self.peak:
            self.counts_vary = self.peak > 0
            self.peak, self.peak_prompt = input_tokens, prompt
        return False

    def _has_too_few_tokens(self, prompt: str, tokens: int) -> bool:
        if len(prompt) <= tokens * _USUAL_CHARACTERS_A_TOKEN:
            return False
        tokens_a_piece = tokens / max(len(_PIECE.findall(prompt)), 1)
        if tokens >= _SMALLEST_WINDOW:
            return tokens_a_piece < self.least_tokens_a_piece
        if tokens_a_piece < 1:  # this server only estimates, or leaves out what it had cached
            self.least_tokens_a_piece = min(self.least_tokens_a_piece, tokens_a_piece * _LOOSE_MARGIN)
        return False

    def _has_stopped_growing(self, prompt: str, tokens: int, most: int) -> bool:
        """Whether a prompt that adds to the one with the highest count has that count, or a far lower one."""
        if not self.counts_vary or tokens < _SMALLEST_WINDOW or len(prompt) <= len(self.peak_prompt):
            return False
        if tokens == self.peak:
            return most < min(self._least_tokens(prompt), _bytes(prompt) / 2)  # or it is too high for a cut
        counts_closely = self.least_tokens_a_piece == _MARGIN
        has_fallen = counts_closely and most < self.peak * _STEEP_FALL
        return has_fallen and most < self._least_tokens(prompt) * _STEEP_FALL

    def _least_tokens(self, prompt: str) -> int:
        """A piece that was added has at least one token, and one that was taken out at most one a byte."""
        before, now = _pieces(self.peak_prompt), _pieces(prompt)
        taken_out = sum(_bytes(piece) + 1 for piece in (before - now).elements())
        return self.peak + (now - before).total() - taken_out


def _pieces(prompt: str) -> Counter[str]:
    return Counter(_PIECE.findall(prompt.translate(_DIGITS_ALIKE)))


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
