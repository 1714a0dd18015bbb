"""What a study may make of its players."""

from collections.abc import Mapping
from typing import Any

from ipd_benchmarks._records.info import description_of
from ipd_env import Policy, PublicRules
from ipd_env.hosting import check_rules
from ipd_llm_policies import LLMPolicy


class Role:
    """Subclass it to give `policy` a part in a study. The store still knows which player is inside."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.interactive = getattr(policy, "interactive", False)

    def reset(self, seed: int) -> None:
        if hasattr(self.policy, "reset"):
            self.policy.reset(seed)

    def check_rules(self, rules: PublicRules) -> None:
        check_rules(self.policy, rules)

    def describe(self) -> dict[str, Any]:
        return {"role": type(self).__name__.lower(), "played_by": description_of(self.policy)}


def variant(policy: Policy, **options: Any) -> Policy:
    """A model with these options. Other players have no prompt to change."""
    return policy.with_options(**options) if isinstance(policy, LLMPolicy) else policy


def at_least_two(players: Mapping[str, Any]) -> dict[str, Any]:
    """A lone player meets a copy of itself."""
    if len(players) > 1:
        return dict(players)
    ((name, player),) = players.items()
    return {name: player, f"{name}#2": player}
