"""Reusing the work done on the start of a prompt, without letting it change a result."""

import hashlib
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import torch
from transformers import DynamicCache

BLOCK_TOKENS = 64
_MAX_BYTES = 512 * 2**20

Tokens = tuple[int, ...]
_Kept = TypeVar("_Kept")
_Block = list[tuple[torch.Tensor, torch.Tensor]]  # each layer's keys and values


class State(NamedTuple):
    """The model after some tokens."""

    tokens: Tokens
    cache: Any
    logprobs: torch.Tensor
    """[position, token]. The last row is for the token that comes next."""

    def copy(self) -> "State":
        return self._replace(cache=deepcopy(self.cache))


def run(model: Any, cache: Any, tokens: Sequence[int], keep: int = 1) -> tuple[Any, torch.Tensor]:
    """Feed tokens to a model, which changes `cache`: its cache, and its predictions after the last few."""
    inputs = torch.tensor([tokens], device=model.device)
    output = model(input_ids=inputs, cache=cache, use_cache=True, logits_to_keep=keep)
    return output.cache, last_logprobs(output, keep)


def last_logprobs(output: Any, keep: int) -> torch.Tensor:
    logprobs: torch.Tensor = output.logits[0, -keep:].float().log_softmax(-1).cpu()
    return logprobs


class Recent(OrderedDict[bytes, _Kept]):
    """What was worked out for some tokens, by a hash of them."""

    def keep(self, names: Sequence[bytes], limit: int) -> None:
        """Note that these were used, and drop the stalest until `limit` are left."""
        # A block is useless without those before it, so the earlier ones are dropped last.
        for name in reversed(names):
            self.move_to_end(name)
        while len(self) > limit:
            self.popitem(last=False)


class PrefixCache:
    """Rounding depends on how a prompt is cut into passes. So every prompt is cut at the same places,
    cached or not, and the result depends on its tokens alone, never on the calls before it."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._blocks: Recent[_Block] = Recent()

    def read(self, tokens: Sequence[int]) -> tuple[State, int]:
        """The state after the tokens, and how many of them were reused."""
        names = block_names(tokens, BLOCK_TOKENS)
        found = next((index for index, name in enumerate(names) if name not in self._blocks), len(names))
        cache = DynamicCache()
        for index, layer in enumerate(zip(*(self._blocks[name] for name in names[:found]), strict=True)):
            keys, values = zip(*layer, strict=True)
            cache.update(torch.cat(keys, dim=-2), torch.cat(values, dim=-2), index)
        for index in range(found, len(names)):
            span = slice(index * BLOCK_TOKENS, (index + 1) * BLOCK_TOKENS)
            run(self._model, cache, tokens[span])
            self._blocks[names[index]] = [
                (layer.keys[..., span, :].clone(), layer.values[..., span, :].clone())
                for layer in cache.layers
            ]
        if names:
            block_bytes = sum(keys.nbytes + values.nbytes for keys, values in self._blocks[names[0]])
            self._blocks.keep(names, _MAX_BYTES // block_bytes)
        rest = tokens[len(names) * BLOCK_TOKENS :]
        return State(tuple(tokens), *run(self._model, cache, rest)), found * BLOCK_TOKENS


def block_names(tokens: Sequence[int], size: int) -> list[bytes]:
    """A hash of all that leads up to the end of each block. The last token is always left to run."""
    digest, names = hashlib.sha256(), []
    for end in range(size, len(tokens), size):
        digest.update(array("q", tokens[end - size : end]))
        names.append(digest.digest())
    return names
