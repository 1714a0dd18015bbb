"""The Axelrod library's strategies in our environments, and our policies in its tournaments."""

import math
import re
import warnings
from typing import Any

import numpy as np

from ipd_baselines._follower import Follower, Run
from ipd_env import InputError, PublicRules, Setting, make_policy
from ipd_env.authoring import TWO_MOVES, PolicyLike, name_of, to_named
from ipd_env.support import require_extra, unknown_name


def from_spec(name: str, /, **parameters: Any) -> "AxelrodStrategy":
    """A strategy from the Axelrod library, by its class name or its display name."""
    classes = _library().all_strategies
    for player in classes:
        if _letters(name) in (_letters(player.__name__), _letters(player.name)):
            return AxelrodStrategy(player.__name__, parameters)
    raise unknown_name("Axelrod strategy", name, [player.__name__ for player in classes])


def to_axelrod(policy: PolicyLike, name: str | None = None) -> Any:
    """A spec or policy as an `axelrod.Player`, marked stochastic so that Axelrod plays every repetition."""
    _library()
    from ipd_baselines._bridges.axelrod_guest import Guest

    return Guest(make_policy(policy), name or name_of(policy))


class AxelrodStrategy(Follower):
    needs = TWO_MOVES
    games = ("ipd",)

    def __init__(self, class_name: str, parameters: dict[str, Any]) -> None:
        super().__init__(parameters=parameters, axelrod=_library().__version__)
        self.name = f"axelrod:{class_name}"
        self._class_name, self._parameters = class_name, parameters
        try:
            player = self._new_player()
        except Exception as error:
            raise InputError(f"{self.name} can't be made with these parameters: {error!r}") from None
        self.deterministic = not _library().Classifiers["stochastic"](player)

    def _new_player(self) -> Any:
        return getattr(_library(), self._class_name)(**self._parameters)

    def begin(self, setting: Setting, seed: int) -> Run:
        rules, player = setting.rules, self._new_player()
        # Axelrod's own matches give an infinite length when the end is uncertain.
        length = (rules.horizon and rules.horizon.rounds) or math.inf
        try:
            with np.errstate(all="ignore"):
                player.set_match_attributes(length, _game(rules, setting.seat), rules.noise)
        except ValueError:
            message = f"{self.name} is undefined at these payoffs, so it plays as it does at Axelrod's"
            warnings.warn(message, stacklevel=1)
            player = self._new_player()
            player.set_match_attributes(length, None, rules.noise)
        player.set_seed(seed % 2**32)
        return _DarwinRun(player) if self._class_name == "Darwin" else _AxelrodRun(player)


class _AxelrodRun:
    def __init__(self, player: Any) -> None:
        library = _library()
        # The opponent is a bare history, so there is nothing in it to inspect or to alter.
        self._player, self._opponent = player, library.Player()
        self._actions = library.Action.C, library.Action.D

    def choose(self, round: int) -> int:
        return self._actions.index(self._player.strategy(self._opponent))

    def observe(self, own: int, opponent: int, intended: int) -> None:
        self._player.update_history(self._actions[own], self._actions[opponent])
        self._opponent.update_history(self._actions[opponent], self._actions[own])


class _DarwinRun(_AxelrodRun):
    """Darwin learns in a class attribute, which would tie each match to those played before it."""

    def __init__(self, player: Any) -> None:
        super().__init__(player)
        player.response = self._actions[0]
        self._genome = [player.response]

    def choose(self, round: int) -> int:
        darwin = type(self._player)
        shared, darwin.genome = darwin.genome, self._genome
        try:
            return super().choose(round)
        finally:
            darwin.genome = shared


def _library() -> Any:
    return require_extra("axelrod", "peers")


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _game(rules: PublicRules, seat: int) -> Any:
    """Axelrod's strategies want high scores, so a cost becomes what it saves against the worst outcome."""
    assert rules.table
    payoffs = to_named(rules.table.payoffs_of(seat))
    if rules.lower_is_better:
        payoffs = {cell: max(payoffs.values()) - cost for cell, cost in payoffs.items()}
    return _library().Game(**{cell.lower(): payoff for cell, payoff in payoffs.items()})
