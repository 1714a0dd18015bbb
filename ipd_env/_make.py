"""Making environments, directly or through PettingZoo's registry."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import pettingzoo
from pettingzoo.utils.conversions import parallel_to_aec

from ipd_env._batch.vector import VectorGame
from ipd_env._envs.base import GameEnv
from ipd_env._envs.board import BoardEnv
from ipd_env._envs.repeated import RepeatedEnv
from ipd_env._games import GAMES
from ipd_env._rules.rules import Rules


def rules_for(game: str, options: Mapping[str, Any], other_names: Iterable[str] = ()) -> Rules:
    """`other_names` are the caller's own keywords, which a misspelt option may have been meant for."""
    from ipd_env._rules.options import build_rules  # pydantic would double the package's import time

    return build_rules(game, options, other_names)


def env_for(rules: Rules, render_mode: str | None = None) -> GameEnv:
    return BoardEnv(rules, render_mode) if rules._on_board else RepeatedEnv(rules, render_mode)


def make(game: str = "ipd", *, render_mode: str | None = None, **options: Any) -> GameEnv:
    """A PettingZoo parallel environment for "ipd", "rps" or "tictactoe", or a versioned id like "ipd-v0"."""
    return env_for(rules_for(game, options), render_mode)


def make_aec(game: str = "ipd", **options: Any) -> pettingzoo.AECEnv[str, Any, Any]:
    """The same game as `make` gives, with PettingZoo's turn-by-turn interface."""
    return parallel_to_aec(make(game, **options))


def make_vec(game: str = "ipd", num_envs: int = 1, **options: Any) -> VectorGame:
    """Many copies of a game, stepped together on arrays."""
    return VectorGame(rules_for(game, options), num_envs)


def register_games() -> None:
    for game in GAMES.values():
        pettingzoo.register("parallel", f"ipd_env/{game.id}", partial(make, game.id))
        pettingzoo.register("aec", f"ipd_env/{game.id}", partial(make_aec, game.id))
