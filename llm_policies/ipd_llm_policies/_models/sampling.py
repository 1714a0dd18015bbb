"""Turning a local model's predictions into a reply, with the request's own seed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import torch


def draw_choice(logprobs: Sequence[float], settings: Mapping[str, Any]) -> int:
    generator = torch.Generator().manual_seed(settings["seed"])
    return _sample(torch.tensor(logprobs), settings["temperature"], 1.0, generator)


class Draft:
    """A reply as it is written. transformers' own `generate` would draw from the global generator."""

    def __init__(self, settings: Mapping[str, Any], limit: int, stops: Collection[int]) -> None:
        self.tokens: list[int] = []
        self.finish_reason = "length"
        self._settings, self._limit, self._stops = settings, limit, stops
        self._generator = torch.Generator().manual_seed(settings["seed"])

    def add(self, logprobs: torch.Tensor) -> bool:
        """Draw the next token, and say whether the reply goes on."""
        token = _sample(logprobs, self._settings["temperature"], self._settings["top_p"], self._generator)
        if token in self._stops:
            self.finish_reason = "stop"
            return False
        self.tokens.append(token)
        return len(self.tokens) < self._limit


def _sample(logprobs: torch.Tensor, temperature: float, top_p: float, generator: torch.Generator) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    weights, order = (logprobs.double() / temperature).softmax(-1).sort(descending=True, stable=True)
    weights[weights.cumsum(-1) - weights >= top_p] = 0
    return int(order[torch.multinomial(weights, 1, generator=generator)])
