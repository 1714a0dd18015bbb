"""Reading many prompts together, with the starts that they share read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ipd_llm_policies._models.prefixes import Recent, Tokens, block_names
from ipd_llm_policies._models.spans import Block, Span, run_spans

# In these, tokens meet only in attention, and a token's place is given by its position id alone.
# A sample can't show that of an unknown design, so each is tested against plain passes.
DESIGNS = (
    "gemma",
    "gemma3_text",
    "granite",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "smollm3",
)
_BLOCK_TOKENS = 16
_MAX_BYTES = 2 * 2**30
# A processor is quickest while a pass fits in its caches. A GPU needs far more to keep it busy.
_CPU_PASS_TOKENS, _GPU_PASS_TOKENS = 384, 4096


@dataclass
class Text:
    """A prompt that has been read, and what has been added to it."""

    blocks: list[Block]
    """Shared with other texts, all but the last."""
    length: int
    reused: int


class BatchReader:
    """Every prompt is cut at the same places, so that its company in a pass matters as little as it can."""

    def __init__(self, model: Any) -> None:
        self._model = model
        config = model.config
        features = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        token_bytes = 2 * config.num_hidden_layers * config.num_key_value_heads * features
        self.room: int = _MAX_BYTES // (token_bytes * model.dtype.itemsize)
        """How many tokens the texts that are open at once may have in all."""
        self._blocks: Recent[Block] = Recent()
        self._pass_tokens = _CPU_PASS_TOKENS if model.device.type == "cpu" else _GPU_PASS_TOKENS

    def read(self, prompts: Sequence[tuple[Tokens, Sequence[Tokens]]]) -> Iterator[tuple[Text, torch.Tensor]]:
        """For each prompt and its branches, the text and the predictions after it and after each branch.

        A branch is a way to go on. It comes after every shorter branch that it starts with.
        A text with branches can't be advanced.
        """
        try:
            planned = [self._plan(prompt, branches) for prompt, branches in prompts]
            predictions = self._run([span for _, spans in planned for span in spans])
            yield from zip((text for text, _ in planned), predictions, strict=True)
        except BaseException:
            self._blocks.clear()  # some were never filled
            raise

    def advance(self, texts: Sequence[Text], tokens: Sequence[int]) -> Iterator[torch.Tensor]:
        """Add one token to each text, and give the prediction after it."""
        spans = []
        for text, token in zip(texts, tokens, strict=True):
            spans.append(Span([token], text.length, text.blocks, text.blocks[-1], _in_order(1), 1))
            text.length += 1
        return self._run(spans)

    def _plan(self, prompt: Tokens, branches: Sequence[Tokens]) -> tuple[Text, list[Span]]:
        names = block_names(prompt, _BLOCK_TOKENS)
        blocks: list[Block] = []
        spans = []
        for index, name in enumerate(names):
            if name not in self._blocks:
                self._blocks[name] = {}
                start = index * _BLOCK_TOKENS
                tokens = prompt[start : start + _BLOCK_TOKENS]
                spans.append(Span(tokens, start, blocks[:], self._blocks[name], _in_order(len(tokens))))
            blocks.append(self._blocks[name])
        self._blocks.keep(names, self.room // _BLOCK_TOKENS)
        text = Text([*blocks, {}], len(prompt), (len(names) - len(spans)) * _BLOCK_TOKENS)
        start = len(names) * _BLOCK_TOKENS
        tokens = (*prompt[start:], *(branch[-1] for branch in branches))
        sees = _branching(len(prompt) - start, branches)
        into = None if branches else text.blocks[-1]
        return text, [*spans, Span(tokens, start, blocks, into, sees, 1 + len(branches))]

    def _run(self, spans: Sequence[Span]) -> Iterator[torch.Tensor]:
        """The predictions of the spans that make any, each as soon as its pass is over."""
        waiting = list(reversed(spans))
        while waiting:
            taken, size = [], 0
            while waiting and size < self._pass_tokens:
                taken.append(waiting.pop())
                size += len(taken[-1].tokens)
            yield from (rows for rows in run_spans(self._model, taken) if len(rows))


def _in_order(length: int) -> torch.Tensor:
    return torch.ones(length, length, dtype=torch.bool).tril()


def _branching(trunk: int, branches: Sequence[Tokens]) -> torch.Tensor:
    """The last token of each branch sees the trunk and its own branch, and no other."""
    sees = _in_order(trunk + len(branches))
    for row, branch in enumerate(branches, trunk):
        sees[row, trunk:] = torch.tensor([branch[: len(other)] == other for other in branches])
    return sees
