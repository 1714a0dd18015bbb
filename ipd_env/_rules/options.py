"""From a user's options to checked rules. This module loads pydantic, so it is imported on first use."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ipd_env._games import GAMES, dilemma, find_game
from ipd_env._games.game import Game
from ipd_env._rules.horizon import MAX_ROUNDS, MIN_STOP_PROBABILITY, Horizon
from ipd_env._rules.presets import PRESETS
from ipd_env._rules.rules import Rules
from ipd_env._support.errors import InputError, brief, unknown_name
from ipd_env._support.validation import explained

MAX_PAYOFF = 10**12
MAX_MEMORY = 1_000
MAX_CHAT_TURNS = 100
DEFAULT_ROUNDS = 100


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


_Count = Annotated[int, BeforeValidator(_not_a_flag)]
_Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_not_a_flag)]
_Length = Annotated[_Count, Field(ge=1, le=MAX_ROUNDS)]
_Payoff = Annotated[_Number, Field(ge=-MAX_PAYOFF, le=MAX_PAYOFF)]


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rounds: tuple[_Length, _Length] | None = None
    stop_probability: _Number = Field(0.0, ge=0, le=1)
    hide_horizon: bool = False
    payoffs: dict[str, _Payoff] | None = None
    lower_is_better: bool = False
    noise: _Number = Field(0.0, ge=0, le=1)
    noise_kind: Literal["flip", "slip"] = "flip"
    tie_penalty: _Number = Field(0.0, ge=0, le=MAX_PAYOFF)
    reward_twist: _Number = Field(0.0, ge=0, le=MAX_PAYOFF)
    objective: Literal["score", "win"] = "score"
    chat_turns: _Count = Field(0, ge=0, le=MAX_CHAT_TURNS)
    chat_every_round: bool = False
    memory: _Count = Field(4, ge=0, le=MAX_MEMORY)


def build_rules(name: str, given: Mapping[str, Any], other_names: Iterable[str]) -> Rules:
    game = find_game(name)
    given = {key: _plain(value) for key, value in given.items() if value is not None or key == "rounds"}
    _check_names(game, given, other_names)
    preset = given.pop("preset", None)
    if preset is not None and str(preset) not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    preset_options = PRESETS.get(preset, {})
    if preset_options.keys() - game.options:
        raise InputError(f"the preset {preset} doesn't apply to {game.name}")
    if isinstance(given.get("payoffs"), Mapping):  # new numbers for a preset's years are still years
        given.setdefault("lower_is_better", preset_options.get("payoffs") in dilemma.LOWER_IS_BETTER)
    options = _validated(_spelt_out({**preset_options, **given}))
    board_rounds = ((0.0,) * len(game.actions),) * len(game.actions)
    return Rules(
        game=game.name,
        payoffs=dilemma.to_matrix(options.payoffs) if options.payoffs else game.payoffs or board_rounds,
        horizon=_horizon(options) if game.payoffs else Horizon(len(game.actions), len(game.actions)),
        **options.model_dump(exclude={"payoffs", "rounds", "stop_probability"}),
    )


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _check_names(game: Game, given: Mapping[str, Any], other_names: Iterable[str]) -> None:
    for key in given.keys() - game.options:
        if others := [other.name for other in GAMES.values() if key in other.options]:
            raise InputError(f"option {key!r} doesn't apply to {game.name}, only to {' and '.join(others)}")
        if key == "seed":
            raise InputError("seed is no option of a game: give it to reset() or play()")
        raise unknown_name("option", key, [*sorted(game.options), *other_names])


def _spelt_out(options: dict[str, Any]) -> dict[str, Any]:
    """Expand the short forms: one count for `rounds`, a name for `payoffs`."""
    rounds, payoffs = options.get("rounds"), options.get("payoffs")
    if isinstance(rounds, str) and not rounds.isdigit():
        if rounds != "none":
            raise InputError(f"rounds must be a count or a pair such as 5,10, not {brief(rounds)}")
        options["rounds"] = None
    elif not isinstance(rounds, list | tuple | None):
        options["rounds"] = (rounds, rounds)
    elif rounds is not None and len(rounds) != 2:
        raise InputError(f"rounds must be a count or a (low, high) pair, not {brief(rounds)}")
    if isinstance(payoffs, str):
        if payoffs not in dilemma.PAYOFFS:
            raise unknown_name("payoffs", payoffs, dilemma.PAYOFFS)
        options["payoffs"] = dilemma.to_named(dilemma.PAYOFFS[payoffs])
        options.setdefault("lower_is_better", payoffs in dilemma.LOWER_IS_BETTER)
    elif payoffs is not None and (not isinstance(payoffs, Mapping) or set(payoffs) != set("RSTP")):
        raise InputError(f"payoffs must be a name, or have the keys R, S, T and P, not {brief(payoffs)}")
    return options


def _validated(options: dict[str, Any]) -> _Options:
    try:
        return _Options(**options)
    except ValidationError as error:
        raise explained(error) from None


def _horizon(options: _Options) -> Horizon:
    stop = options.stop_probability
    if options.rounds is None:
        if not stop and "stop_probability" in options.model_fields_set:
            raise InputError("with stop_probability 0 a match would never end: give rounds too")
        if 0 < stop < MIN_STOP_PROBABILITY:
            raise InputError(
                f"stop_probability can't be below {MIN_STOP_PROBABILITY:g} unless rounds caps it"
            )
        return Horizon(None, None, stop) if stop else Horizon(DEFAULT_ROUNDS, DEFAULT_ROUNDS)
    low, high = options.rounds
    if low > high:
        raise InputError(f"rounds can't be {options.rounds}: the lower bound comes first")
    return Horizon(low, high, stop)
