"""List prices, from the table that ships with genai-prices."""

from ipd_env import InputError
from ipd_llm_policies._models.address import LOCAL, PROVIDERS, parse_address


def price(model: str, input_tokens: int, output_tokens: int) -> float | None:
    """US dollars for one call to a `Request.model`, or None when its price is not known."""
    try:
        address = parse_address(model)
    except InputError:  # a Python function
        return None
    if address.provider in (LOCAL, "ollama"):
        return 0.0
    if (price_list := PROVIDERS[address.provider].price_list) is None:
        return None
    try:
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return float(calc_price(usage, address.model, provider_id=price_list).total_price)
    except (ImportError, LookupError):
        return None
