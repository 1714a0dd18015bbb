"""A player in a role that a study gives it."""

from typing import Any

from ipd_benchmarks._records.info import description_of
from ipd_env import PublicRules
from ipd_env.hosting import check_rules


class Wrapped:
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
