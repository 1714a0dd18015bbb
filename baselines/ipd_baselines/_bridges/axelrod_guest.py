"""One of our policies as an Axelrod player. Importing this module imports Axelrod."""

import math
from typing import Any, ClassVar

import axelrod

from ipd_env import Identity, Policy, PublicRules, Setting
from ipd_env.hosting import SeatLog, check_rules, copy_of, rules_for, start, unrecorded_move

_ACTIONS = (axelrod.Action.C, axelrod.Action.D)


class Guest(axelrod.Player):  # type: ignore[misc]
    """Axelrod resets and clones a player by calling `__init__` again, so each match copies the policy."""

    classifier: ClassVar[dict[str, Any]] = {
        "memory_depth": math.inf,
        "stochastic": True,
        "makes_use_of": {"game", "length"},
        "long_run_time": False,
        "inspects_source": False,
        "manipulates_source": False,
        "manipulates_state": False,
    }

    def __init__(self, policy: Policy, name: str) -> None:
        self.name, self._original = name, policy
        self._log: SeatLog | None = None
        self._intended: dict[int, int] = {}
        super().__init__()

    def strategy(self, opponent: Any) -> Any:
        if self._log is None or len(self._log.own) > len(self.history):
            self._log = self._begin(opponent)
        log = self._log
        for round in range(len(log.own), len(self.history)):
            own, other = _ACTIONS.index(self.history[round]), _ACTIONS.index(opponent.history[round])
            log.record(own, other, self._intended.pop(round, own))
        self._intended[len(log.own)] = move = unrecorded_move(self._policy, log.view())
        return _ACTIONS[move]

    def _begin(self, opponent: Any) -> SeatLog:
        rules = _rules(**self.match_attributes)
        seed = int(self._seed) if hasattr(self, "_seed") else None
        self._policy = copy_of(self._original, self.name, seed)
        check_rules(self._policy, rules)
        if seed is not None:
            start(self._policy, self.name, seed)
        return SeatLog(Setting(rules, me=Identity(self.name), opponent=Identity(opponent.name)), seed)

    def __repr__(self) -> str:
        return self.name


def _rules(length: float, game: Any, noise: float) -> PublicRules:
    horizon = {"rounds": int(length)} if 0 < length < math.inf else {"hide_horizon": True}
    payoffs = dict(zip("RPST", map(float, game.RPST()), strict=True))
    return rules_for("ipd", {"payoffs": payoffs, "noise": noise, **horizon}).public
