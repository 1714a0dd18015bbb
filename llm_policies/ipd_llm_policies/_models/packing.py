"""Quicker matrix products on x86 processors, through the oneDNN library that comes with torch."""

from typing import Any

import torch

# What these give goes straight to another product, which would round it again.
_INNER_LAYERS = ("gate_proj", "up_proj")


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for the processor once, and not in every product."""

    def __init__(self, layer: torch.nn.Linear, precision: torch.dtype, is_inner: bool = False) -> None:
        super().__init__()
        self._precision, self._result = precision, precision if is_inner else torch.float32
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(precision), 64)
        self._bias = None if layer.bias is None else layer.bias.detach().to(precision)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1]).to(self._precision)
        count = len(rows)
        if count == 1:  # a lone row goes to another kernel, which rounds it differently
            rows = rows.repeat(2, 1)
        outputs: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._weight, self._bias, "none", [], ""
        )
        return outputs[:count].to(self._result).view(*inputs.shape[:-1], -1)


def pack_products(model: Any, may_round: bool) -> torch.dtype:
    """Speed up the model's linear layers where that is possible, and give the precision of their products.

    Only these products are ever in bfloat16. Attention is slower in it, and logits would lose too much.
    """
    unchanged: torch.dtype = model.dtype
    if model.device.type != "cpu" or not _can_pack(torch.float32):
        return unchanged
    rounds = may_round and _has_bfloat16() and _can_pack(torch.bfloat16)
    precision, head = torch.bfloat16 if rounds else torch.float32, model.get_output_embeddings()
    for name in [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]:
        layer = model.get_submodule(name)
        own_precision = torch.float32 if layer is head else precision
        model.set_submodule(name, _PackedLinear(layer, own_precision, name.endswith(_INNER_LAYERS)))
    return precision


def _has_bfloat16() -> bool:
    """Other processors imitate it, which is slower than single precision."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _can_pack(precision: torch.dtype) -> bool:
    """torch doesn't promise these operators, so they are tried first."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    layer, inputs = torch.nn.Linear(8, 8, device="meta"), torch.arange(24.0).view(3, 8) % 3
    layer.weight = torch.nn.Parameter(torch.arange(64.0).view(8, 8) % 5)
    layer.bias = torch.nn.Parameter(torch.arange(8.0))
    try:
        return torch.equal(_PackedLinear(layer, precision)(inputs), layer(inputs))
    except (AttributeError, RuntimeError):
        return False
