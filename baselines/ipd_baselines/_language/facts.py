"""What a program may know of a match before it starts."""

from typing import Any

from ipd_baselines._language.parser import plain_marks
from ipd_env import Setting
from ipd_env._games.dilemma import to_named


def facts_of(setting: Setting) -> dict[str, Any]:
    rules, scoring = setting.rules, setting.rules._scoring
    exact = scoring.ticks_per_point < 2**53
    units = to_named(scoring.payoffs if exact else rules.payoffs)
    facts: dict[str, Any] = {
        "length": float((rules.horizon and rules.horizon.rounds) or 0),
        "league round": float(setting.league_round),
        "noise": float(rules.noise),
        "lower is better": rules.lower_is_better,
        "scale": float(scoring.ticks_per_point if exact else 1),
        **{f"units {cell}": float(value) for cell, value in units.items()},
    }
    for player, identity in (("me", setting.me), ("opponent", setting.opponent)):
        facts[f"{player} name"] = plain_marks(identity.name).casefold()
        facts[f"{player} team"] = plain_marks(identity.team).casefold()
    return facts
