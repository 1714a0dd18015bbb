"""Costs worked out from a model's remembered rates are those that genai-prices gives for the whole call."""

import genai_prices
import pytest

from ipd_llm_policies import Request, hosting


@pytest.mark.parametrize(
    ("model", "price_list", "batch"),
    [
        ("openai:gpt-5", "openai", False),
        ("openai:gpt-5", "openai", True),
        ("anthropic:claude-sonnet-4-5", "anthropic", False),
        ("google:gemini-2.5-pro", "google", False),
        ("google:gemini-2.5-pro", "google", True),
        ("xai:grok-3", "x-ai", False),
    ],
)
def test_a_quote_is_the_price_lists_own_to_the_last_digit(model, price_list, batch):
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    for counts in [(7, 0, 0, 0), (5_003, 911, 3_001, 997), (200_000, 13, 1, 0), (200_001, 13, 1_024, 7)]:
        listed = genai_prices.calc_price(
            genai_prices.Usage(**dict(zip(names, counts, strict=True))),
            model.partition(":")[2],
            provider_id=price_list,
            price_context={"processing": "batch"} if batch else {},
        )
        assert hosting.quote(Request(model, (), batch=batch), *counts) == float(listed.total_price)


@pytest.mark.parametrize("model", ["anthropic:claude-opus-4-1", "google:gemini-2.0-flash", "openai:gpt-4o"])
def test_a_batch_costs_half_whether_or_not_the_list_says_so(model):
    assert hosting.price(model, 1_000, 100, batch=True) == hosting.price(model, 1_000, 100) / 2
