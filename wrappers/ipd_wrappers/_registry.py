"""The games' ids in Gymnasium's registry, which are the same as in PettingZoo's."""

import gymnasium

from ipd_env._games import GAMES


def register_games() -> None:
    for game in GAMES.values():
        gymnasium.register(
            f"ipd_env/{game.id}",
            entry_point="ipd_wrappers._gym:SingleAgentEnv",
            vector_entry_point="ipd_wrappers._gym_vector:make_gym_vec",
            kwargs={"game": game.id},
        )
