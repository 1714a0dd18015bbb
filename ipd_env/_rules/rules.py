"""The rules in force: all of them, and the part that players may know."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

from ipd_env._games import GAMES, dilemma
from ipd_env._games.game import Game, Matrix
from ipd_env._rules.horizon import Horizon
from ipd_env._rules.scoring import Scoring


@dataclass(frozen=True)
class _SharedRules:
    game: str
    # payoffs[own][other] for one round. Tic-tac-toe pays only at its end, so its rounds pay zero.
    payoffs: Matrix
    lower_is_better: bool
    noise: float
    noise_kind: Literal["flip", "slip"]
    tie_penalty: float
    reward_twist: float
    objective: Literal["score", "win"]
    chat_turns: int
    chat_every_round: bool
    memory: int

    @property
    def action_names(self) -> tuple[str, ...]:
        return self._game.actions

    @cached_property
    def _game(self) -> Game:
        return GAMES[self.game]

    @cached_property
    def _on_board(self) -> bool:
        return self._game.payoffs is None

    @cached_property
    def _scoring(self) -> Scoring:
        return Scoring(self.payoffs, self.lower_is_better, self.tie_penalty, self.reward_twist)

    @property
    def _round_rewards(self) -> Matrix:
        """A round's reward for [own][other], signed so that more is better."""
        weight = self._scoring.sign if self.objective == "score" else 0
        return tuple(tuple(weight * payoff + 0.0 for payoff in row) for row in self.payoffs)

    @property
    def _noise_threshold(self) -> int:
        return round(self.noise * 2**32)

    @property
    def _struck(self) -> tuple[int, ...]:
        """What each intended move becomes when noise strikes it."""
        return dilemma.STRUCK[self.noise_kind] if self.noise else tuple(range(len(self.payoffs)))

    def _in_words(self, length: str) -> str:
        parts = [] if self._on_board else [length]
        if "payoffs" in self._game.options:
            parts.append(" ".join(f"{k}={v:g}" for k, v in dilemma.to_named(self.payoffs).items()))
        chat = "each round" if self.chat_every_round else "before play"
        optional = [
            (self.lower_is_better, "lower is better"),
            (self.noise, f"{self.noise_kind} noise {self.noise:g}"),
            (self.tie_penalty, f"tie penalty {self.tie_penalty:g}"),
            (self.reward_twist, f"reward twist {self.reward_twist:g}"),
            (self.objective == "win", "played to win"),
            (self.chat_turns, f"{self.chat_turns} chat turn{'s' * (self.chat_turns > 1)} {chat}"),
        ]
        parts += [text for in_force, text in optional if in_force]
        return self._game.title + (f": {', '.join(parts)}" if parts else "")


@dataclass(frozen=True)
class PublicRules(_SharedRules):
    """What players know. `horizon` is None when the length is hidden, and in tic-tac-toe."""

    horizon: Horizon | None

    def __str__(self) -> str:
        return self._in_words(str(self.horizon or "a hidden number of rounds"))


@dataclass(frozen=True)
class Rules(_SharedRules):
    """All the rules of an environment. Players get only `public`."""

    horizon: Horizon
    hide_horizon: bool

    @cached_property
    def public(self) -> PublicRules:
        shared = {field.name: getattr(self, field.name) for field in fields(_SharedRules)}
        return PublicRules(**shared, horizon=None if self.hide_horizon or self._on_board else self.horizon)

    @property
    def env_id(self) -> str:
        return self._game.id

    @property
    def options(self) -> dict[str, Any]:
        """Every option as JSON data: `make(rules.env_id, **rules.options)` has these rules."""
        low, high = self.horizon.low, self.horizon.high
        options = {field.name: getattr(self, field.name) for field in fields(self)}
        options["rounds"] = high if low == high else [low, high]
        options["stop_probability"] = self.horizon.stop_probability
        if "payoffs" in self._game.options:
            options["payoffs"] = dilemma.to_named(self.payoffs)
        return {name: value for name, value in options.items() if name in self._game.options}

    def __str__(self) -> str:
        return self._in_words(f"{self.horizon}{' (hidden)' * self.hide_horizon}")
