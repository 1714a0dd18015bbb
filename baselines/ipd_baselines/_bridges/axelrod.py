"""The Axelrod library's strategies in our environments, and our policies in its tournaments."""

import math
import re
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ipd_baselines._bridges.axelrod_runs import AxelrodRun, DarwinRun, library
from ipd_baselines._bridges.axelrod_tables import Automaton, AutomatonActor, automaton_of
from ipd_baselines._follower import Follower, Run
from ipd_env import BatchActor, InputError, PublicRules, Setting, StateTable, make_policy
from ipd_env.authoring import TWO_MOVES, PolicyLike, name_of, to_named
from ipd_env.support import unknown_name


def from_spec(name: str, /, **parameters: Any) -> "AxelrodStrategy":
    """A strategy from the Axelrod library, by its class name or its display name."""
    classes = library().all_strategies
    for player in classes:
        if _letters(name) in (_letters(player.__name__), _letters(player.name)):
            return AxelrodStrategy(player.__name__, parameters)
    raise unknown_name("Axelrod strategy", name, [player.__name__ for player in classes])


def to_axelrod(policy: PolicyLike, name: str | None = None) -> Any:
    """A spec or policy as an `axelrod.Player`, marked stochastic so that Axelrod plays every repetition."""
    library()
    from ipd_baselines._bridges.axelrod_guest import Guest

    return Guest(make_policy(policy), name or name_of(policy))


class AxelrodStrategy(Follower):
    needs = TWO_MOVES
    games = ("ipd",)

    def __init__(self, class_name: str, parameters: dict[str, Any]) -> None:
        super().__init__(parameters=parameters, axelrod=library().__version__)
        self.name = f"axelrod:{class_name}"
        self._class_name, self._parameters, self._written = class_name, parameters, repr(parameters)
        try:
            player = _new_player(class_name, parameters)
        except Exception as error:
            raise InputError(f"{self.name} can't be made with these parameters: {error!r}") from None
        self.deterministic = not library().Classifiers["stochastic"](player)

    def begin(self, setting: Setting, seed: int) -> Run:
        player = self._entry(setting).prepared()
        player.set_seed(seed % 2**32)
        return DarwinRun(player) if self._class_name == "Darwin" else AxelrodRun(player)

    def table(self, setting: Setting) -> StateTable | None:
        """Only if it never draws: a table's draws are not Axelrod's, so a seed would give another match."""
        automaton = self._automaton(setting)
        return automaton.table if automaton and not automaton.draws.any() else None

    def chance_table(self, setting: Setting) -> StateTable | None:
        """Its states with the chance of each move, for the solvers."""
        automaton = self._automaton(setting)
        return automaton.table if automaton else None

    def batch(self, setting: Setting, size: int) -> BatchActor | None:
        automaton = self._automaton(setting)
        return AutomatonActor(automaton, size) if automaton else None

    def _automaton(self, setting: Setting) -> Automaton | None:
        self.check_rules(setting.rules)
        return _automaton(self._entry(setting))

    def _entry(self, setting: Setting) -> "_Entry":
        seat = 0 if setting.rules.definition.symmetric else setting.seat
        return _Entry(self._class_name, self._written, setting.rules, seat, self._parameters)


@dataclass(frozen=True)
class _Entry:
    """A player and all that it is told before a match. Its parameters are compared as `written`."""

    class_name: str
    written: str
    rules: PublicRules
    seat: int
    parameters: dict[str, Any] = field(compare=False)

    def prepared(self) -> Any:
        rules, player = self.rules, _new_player(self.class_name, self.parameters)
        # Axelrod's own matches give an infinite length when the end is uncertain.
        length = (rules.horizon and rules.horizon.rounds) or math.inf
        try:
            with np.errstate(all="ignore"):
                player.set_match_attributes(length, _game(rules, self.seat), rules.noise)
        except ValueError:
            message = f"axelrod:{self.class_name} is undefined at these payoffs"
            warnings.warn(f"{message}, so it plays as it does at Axelrod's", stacklevel=1)
            player = _new_player(self.class_name, self.parameters)
            player.set_match_attributes(length, None, rules.noise)
        return player


@lru_cache(maxsize=2_048)
def _automaton(entry: _Entry) -> Automaton | None:
    return automaton_of(entry.prepared)


def _new_player(class_name: str, parameters: dict[str, Any]) -> Any:
    return getattr(library(), class_name)(**parameters)


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _game(rules: PublicRules, seat: int) -> Any:
    """Axelrod's strategies want high scores, so a cost becomes what it saves against the worst outcome."""
    assert rules.table
    payoffs = to_named(rules.table.payoffs_of(seat))
    if rules.lower_is_better:
        payoffs = {cell: max(payoffs.values()) - cost for cell, cost in payoffs.items()}
    return library().Game(**{cell.lower(): payoff for cell, payoff in payoffs.items()})
