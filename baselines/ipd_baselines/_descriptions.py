"""What is known about the built-in players, and making a scripted player again from a stored run."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ipd_baselines._language.strategy import Strategy
from ipd_baselines._library import CATALOG
from ipd_env import IpdError, Policy

# A match between scripted players is stored without these, so a program that reads them can't be followed.
_NOT_STORED = frozenset({"me team", "opponent team", "league round"})


class PlayerNote(NamedTuple):
    """What a built-in player does, in one sentence, and the work that it comes from."""

    description: str
    source: str


def built_in_players() -> dict[str, PlayerNote]:
    """Each built-in player's note, by its name."""
    factories: Mapping[str, Any] = CATALOG
    return {name: PlayerNote(factory.__doc__, factory.source) for name, factory in factories.items()}


def from_description(description: Mapping[str, Any]) -> Policy | None:
    """The scripted player whose `describe()` gives exactly this, or None.

    A description is data, and is never resolved as a spec, since `python:` and `sb3:` specs run code. Only
    the built-in players and programs in the strategy language are made.
    """
    definition = dict(description)
    name = definition.pop("player", None)
    policy: Any
    try:
        if "program" in definition:
            policy = Strategy(definition["program"], definition.get("parameters"), name=str(name))
            if _NOT_STORED.intersection(policy._fact_names):
                return None
        elif name in CATALOG:
            policy = CATALOG[name](**definition)
        else:
            return None
    except (IpdError, TypeError, ValueError):
        return None
    return policy if json.loads(json.dumps(policy.describe())) == description else None
