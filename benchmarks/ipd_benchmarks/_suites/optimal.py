"""The yardstick as a player."""

from typing import Any

from ipd_benchmarks._suites.briefing import stated_problem
from ipd_env import View


class Optimal:
    """Plays the best response to the mixture of opponents that a suite states. It scores 100."""

    name = "optimal"
    deterministic = True

    def reset(self, seed: int) -> None:
        """It works from the view alone, so it knows no more than any other player."""

    def describe(self) -> dict[str, Any]:
        return {"player": self.name}

    def act(self, view: View) -> int:
        return stated_problem(view).best_moves(view)[0]
