"""What a call costs: the server's own figure, or else the list price in the table of genai-prices."""

from ipd_env import InputError
from ipd_llm_policies._models.address import LOCAL, PROVIDERS, Address, parse_address
from ipd_llm_policies._models.answers import Answer, Usage

_FREE = (LOCAL, "ollama")


def price(model: str, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars for one call to a `Request.model`, or None when its price is not known."""
    try:
        address = parse_address(model)
    except InputError:  # a Python function
        return None
    return _list_price(address.provider, address.model, Usage(input_tokens, output_tokens))


def cost_of(address: Address, answer: Answer) -> float | None:
    usage = answer.usage
    if usage.cost is not None:
        return usage.cost
    is_counted = usage.input_tokens and (usage.output_tokens or not answer.text)
    if not is_counted and address.provider not in _FREE:
        return None
    return _list_price(address.provider, answer.model or address.model, usage)


def _list_price(provider: str, model: str, usage: Usage) -> float | None:
    if provider in _FREE:
        return 0.0
    if (price_list := PROVIDERS[provider].price_list) is None:
        return None
    try:
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        priced = genai_prices.calc_price(tokens, model, provider_id=price_list, price_context=usage.tier)
    except (ImportError, LookupError, ValueError):
        return None
    return float(priced.total_price)
