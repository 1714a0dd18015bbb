"""One pass of a model over pieces of many texts, laid end to end with no padding.

Every layer but attention treats each token alone. Attention is done here, one piece at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import AttentionInterface

_ATTENTION = "ipd_spans"

Block = dict[int, torch.Tensor]
"""The keys and values of some tokens: for each layer, [key or value, head, token, feature]."""


@dataclass
class Span:
    """Tokens that follow those in the blocks `before`, which earlier spans of the same pass may fill."""

    tokens: Sequence[int]
    start: int
    """How many tokens come before."""
    before: Sequence[Block]
    into: Block | None
    """Where its own keys and values are added, if they are kept."""
    sees: torch.Tensor
    """[token, token]: which of the span's own tokens each one comes after, itself included."""
    predictions: int = 0
    """How many of its last tokens need a prediction of the next."""
    _masks: dict[int | None, torch.Tensor] = field(default_factory=dict, init=False)

    @property
    def positions(self) -> torch.Tensor:
        return self.start + self.sees.sum(1) - 1

    def mask(self, window: int | None, queries: torch.Tensor) -> torch.Tensor:
        """What is added to the scores of these queries, in a layer that looks back `window` tokens."""
        if window not in self._masks:
            visible = torch.cat([self.sees.new_ones(len(self.tokens), self.start), self.sees], 1)
            if window is not None:
                looked_at = torch.cat([torch.arange(self.start), self.positions])
                visible &= looked_at > self.positions[:, None] - window
            mask = torch.where(visible, 0.0, -torch.inf).to(queries)
            self._masks[window] = mask.repeat(queries.shape[-2] // len(self.tokens), 1)
        return self._masks[window]


def run_spans(model: Any, spans: Sequence[Span]) -> Sequence[torch.Tensor]:
    """Each span's predictions, as log-probabilities [position, token]."""
    tokens: list[int] = []
    predicting: list[int] = []
    for span in spans:
        tokens += span.tokens
        predicting += range(len(tokens) - span.predictions, len(tokens))
    usual, model.config._attn_implementation = model.config._attn_implementation, _ATTENTION
    try:
        logits = model(
            input_ids=torch.tensor([tokens], device=model.device),
            position_ids=torch.cat([span.positions for span in spans])[None].to(model.device),
            logits_to_keep=torch.tensor(predicting or [0], device=model.device),
            use_cache=False,
            spans=spans,
        ).logits[0, : len(predicting)]
    finally:
        model.config._attn_implementation = usual
    return list(logits.float().log_softmax(-1).cpu().split([span.predictions for span in spans]))


def _attend(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    spans: Sequence[Span],
    scaling: float,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    if others.get("softcap") is not None:
        raise NotImplementedError("attention with capped scores")
    layer, heads, outputs = module.layer_idx, query.shape[1], []
    sizes = [len(span.tokens) for span in spans]
    pieces = zip(
        spans, torch.split(query, sizes, -2), torch.split(torch.cat([key, value]), sizes, -2), strict=True
    )
    for span, queries, own in pieces:
        keys, values = torch.cat([*(block[layer] for block in span.before), own], -2).chunk(2)
        if span.into is not None:
            span.into[layer] = torch.cat([span.into[layer], own] if layer in span.into else [own], -2)
        # Heads that share their keys become one head with more queries, so that no key is copied.
        queries = queries.reshape(1, keys.shape[1], -1, keys.shape[-1])
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, span.mask(sliding_window, queries), scale=scaling
        )
        outputs.append(output.reshape(1, heads, len(span.tokens), -1).transpose(1, 2))
    return torch.cat(outputs, 1), None


AttentionInterface.register(_ATTENTION, _attend)
