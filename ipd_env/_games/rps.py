"""Rock-paper-scissors: by default a throw wins 1, loses 1 or draws."""

from typing import Any, Self

from ipd_env._games.matrix import MatrixGame

_PAYOFFS = ((0.0, -1.0, 1.0), (1.0, 0.0, -1.0), (-1.0, 1.0, 0.0))
# The first release's files have none of these, so they are listed only when they are changed.
_UNLISTED = {
    "payoffs": [list(row) for row in _PAYOFFS],
    "lower_is_better": False,
    "noise": 0,
    "noise_kind": "flip",
    "tie_penalty": 0,
    "reward_twist": 0,
}


class RockPaperScissors(MatrixGame):
    _own_names = frozenset()

    def listed_options(self, options: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in options.items()
            if name not in _UNLISTED or value != _UNLISTED[name]
        }

    def summary(self) -> str:
        return "" if self.payoffs == _PAYOFFS else super().summary()

    def _is_still_itself(self, changed: Self) -> bool:
        return changed.is_cycle


GAME = RockPaperScissors("rps", _PAYOFFS, ("rock", "paper", "scissors"), "Repeated rock-paper-scissors")
