"""What the calls of a dry run would have cost."""

import json
from collections.abc import Iterable

import pandas as pd

from ipd_llm_policies import Request, hosting

CHARACTERS_A_TOKEN = 4
_COLUMNS = ["player", "calls", "input_tokens", "output_tokens", "cost", "cost_at_token_limit"]


def estimate(rehearsed: Iterable[tuple[str, Request]]) -> pd.DataFrame:
    """By player. `cost` assumes the shortest valid replies; models that reason at length cost more."""
    rows, checked = [], set[str]()
    for player, request in rehearsed:
        settings = {name: value for name, value in request.settings.items() if name != "seed"}
        kind = json.dumps([request.model, settings])
        if kind not in checked:  # a setting that would be dropped is best known before paying
            checked.add(kind)
            hosting.check_settings(request.model, settings)
        sent = sum(len(message.content) for message in request.messages) // CHARACTERS_A_TOKEN + 1
        shortest = len(request.example_reply) // CHARACTERS_A_TOKEN + 1
        limit = request.settings.get("max_tokens")
        most = hosting.price(request.model, sent, limit) if limit else None
        rows.append((player, 1, sent, shortest, hosting.price(request.model, sent, shortest), most))
    calls = pd.DataFrame(rows, columns=_COLUMNS).astype({"cost": float, "cost_at_token_limit": float})
    return calls.groupby("player", as_index=False).sum(min_count=1)
