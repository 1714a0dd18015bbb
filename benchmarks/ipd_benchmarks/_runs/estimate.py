"""What the calls of a dry run would have cost."""

from collections.abc import Iterable

import pandas as pd

from ipd_llm_policies import Request
from ipd_llm_policies._prices import price

CHARACTERS_A_TOKEN = 4
_COLUMNS = ["player", "calls", "input_tokens", "output_tokens", "cost", "cost_at_token_limit"]


def estimate(rehearsed: Iterable[tuple[str, Request]]) -> pd.DataFrame:
    """By player. `cost` assumes the shortest valid replies; models that reason at length cost more."""
    rows = []
    for player, request in rehearsed:
        sent = sum(len(message.content) for message in request.messages) // CHARACTERS_A_TOKEN + 1
        shortest = len(request.example_reply) // CHARACTERS_A_TOKEN + 1
        limit = request.settings.get("max_tokens")
        most = price(request.model, sent, limit) if limit else None
        rows.append((player, 1, sent, shortest, price(request.model, sent, shortest), most))
    calls = pd.DataFrame(rows, columns=_COLUMNS).astype({"cost": float, "cost_at_token_limit": float})
    return calls.groupby("player", as_index=False).sum(min_count=1)
