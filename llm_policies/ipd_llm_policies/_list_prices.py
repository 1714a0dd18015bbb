"""List prices, from genai-prices. It is slow, so it is asked for a model's rates, not for each call."""

import math
import time
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

Counts = tuple[int, int, int, int]
"""Input and output tokens, and the parts of the input that were read from and written to a cache."""

_ONE_OF_EACH: tuple[Counts, ...] = ((1, 0, 0, 0), (0, 1, 0, 0), (1, 0, 1, 0), (1, 0, 0, 1))


class _Rates(NamedTuple):
    fee: Decimal
    per_token: list[Decimal]
    longest_prompt: float
    """Longer ones have rates of their own."""


def list_price(price_list: str, model: str, counts: Counts, tier: Mapping[str, str]) -> float | None:
    """US dollars for one call, or None if the list doesn't say."""
    sent, written, cached, stored = map(int, counts)
    rates = _rates(price_list, model, tuple(tier.items()), int(time.time() // 60))
    if rates is None or cached + stored > sent:
        return None
    if sent > rates.longest_prompt:
        return float(_calculated(price_list, model, counts, tier).total_price)
    tokens = (sent - cached - stored, written, cached, stored)
    return float(rates.fee + sum(rate * count for rate, count in zip(rates.per_token, tokens, strict=True)))


@lru_cache(maxsize=256)
def _rates(price_list: str, model: str, tier: tuple[tuple[str, str], ...], minute: int) -> _Rates | None:
    """Some prices change with the time of day, hence the `minute`."""
    try:
        empty, *singles = (
            _calculated(price_list, model, counts, dict(tier)) for counts in ((0, 0, 0, 0), *_ONE_OF_EACH)
        )
    except (ImportError, LookupError, ValueError):
        return None
    steps = [step.start for rate in vars(empty.model_price).values() for step in getattr(rate, "tiers", ())]
    per_token = [single.total_price - empty.total_price for single in singles]
    return _Rates(empty.total_price, per_token, min(steps, default=math.inf))


def _calculated(price_list: str, model: str, counts: Counts, tier: Mapping[str, str]) -> Any:
    import genai_prices

    sent, written, cached, stored = counts
    tokens = genai_prices.Usage(
        input_tokens=sent, output_tokens=written, cache_read_tokens=cached, cache_write_tokens=stored
    )
    return genai_prices.calc_price(tokens, model, provider_id=price_list, price_context=dict(tier))
