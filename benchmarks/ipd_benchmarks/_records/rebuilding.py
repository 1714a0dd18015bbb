"""Scripted players, made again from what a run stores about them.

A stored run is data. Its names are never resolved as specs, since `python:` and `sb3:` specs run code:
only programs in the strategy language and the built-in catalog are used.
"""

import json
from collections.abc import Mapping
from typing import Any

from ipd_baselines import Strategy
from ipd_baselines._library import CATALOG
from ipd_env import IpdError, Policy

# A match between scripted players is stored without these, so a program that reads them can't be followed.
_NOT_STORED = frozenset({"me team", "opponent team", "league round"})


def rebuilt(description: Mapping[str, Any]) -> Policy | None:
    """The player that gives exactly this description, or None."""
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
