"""The games' ids in Gymnasium's registry, which are the same as in PettingZoo's."""

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ipd_env import Game
from ipd_env.hosting import games, on_register


def register_games() -> None:
    on_register(_register)
    games()  # loads those of entry points, since Gymnasium looks only in its registry


def spec_of(game: Game) -> EnvSpec:
    return EnvSpec(
        f"ipd_env/{game.id}",
        entry_point="ipd_wrappers._gym:SingleAgentEnv",
        vector_entry_point="ipd_wrappers._gym_vector:make_gym_vec",
        kwargs={"game": game.id},
    )


def _register(game: Game) -> None:
    spec = spec_of(game)
    gymnasium.registry.setdefault(spec.id, spec)
