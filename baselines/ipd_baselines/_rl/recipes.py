"""The algorithms, and their tuned settings for each game."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ipd_env import Rules
from ipd_env._errors import require_extra, unknown_name


@dataclass(frozen=True)
class Recipe:
    module: str
    class_name: str
    steps: int
    settings: Mapping[str, Any]
    policy: str = "MlpPolicy"

    def load(self) -> Any:
        return getattr(require_extra(self.module, "rl"), self.class_name)


# Every match ends by the rules and only its total counts, so nothing is discounted.
_PPO = {
    "num_envs": 128,
    "n_steps": 32,
    "batch_size": 1024,
    "n_epochs": 4,
    "learning_rate": 3e-3,
    "gamma": 1.0,
    "gae_lambda": 0.9,
    "ent_coef": 0.02,
    "net_arch": [64, 64],
}
_A2C = {
    "num_envs": 128,
    "n_steps": 8,
    "learning_rate": 3e-3,
    "gamma": 1.0,
    "gae_lambda": 0.9,
    "ent_coef": 0.02,
    "normalize_advantage": True,
    "net_arch": [64, 64],
}
_DQN = {
    "num_envs": 64,
    "train_freq": 1,
    "batch_size": 256,
    "learning_rate": 2e-3,
    "learning_starts": 2_000,
    "buffer_size": 100_000,
    "target_update_interval": 2_000,
    "gamma": 0.99,
    "exploration_fraction": 0.5,
    "exploration_final_eps": 0.02,
    "net_arch": [64, 64],
}
_RECURRENT = _PPO | {
    "num_envs": 64,
    "n_steps": 32,
    "batch_size": 512,
    "net_arch": [32],
    "lstm_hidden_size": 32,
}

RECIPES = {
    "ppo": Recipe("stable_baselines3", "PPO", 500_000, _PPO),
    "a2c": Recipe("stable_baselines3", "A2C", 1_000_000, _A2C),
    "dqn": Recipe("stable_baselines3", "DQN", 300_000, _DQN),
    "recurrent_ppo": Recipe("sb3_contrib", "RecurrentPPO", 200_000, _RECURRENT, "MlpLstmPolicy"),
    "maskable_ppo": Recipe("sb3_contrib", "MaskablePPO", 500_000, _PPO),
}
# What each game changes, in the recipes that have these settings.
_BY_GAME: dict[str, dict[str, Any]] = {
    "rps": {"gamma": 0.9},
    "tictactoe": {"net_arch": [128, 128]},
}
_NETWORK_SETTINGS = ("net_arch", "lstm_hidden_size")
_RESERVED = {"policy", "env", "seed", "device", "verbose", "policy_kwargs", "_init_setup_model"}


def find_algorithm(name: str | None, rules: Rules) -> str:
    if name is None:
        return "maskable_ppo" if rules._on_board else "ppo"
    for key, recipe in RECIPES.items():
        if str(name).lower().replace("-", "_") in (key, recipe.class_name.lower()):
            return key
    raise unknown_name("algorithm", name, RECIPES)


def settings_for(recipe: Recipe, rules: Rules, changes: Mapping[str, Any]) -> dict[str, Any]:
    valid = {*recipe.settings, *inspect.signature(recipe.load()).parameters} - _RESERVED
    for key in changes.keys() - valid:
        raise unknown_name(f"{recipe.class_name} hyperparameter", key, sorted(valid))
    tuned = {key: value for key, value in _BY_GAME.get(rules.game, {}).items() if key in recipe.settings}
    return {**recipe.settings, **tuned, **changes}


def new_model(recipe: Recipe, settings: Mapping[str, Any], env: Any, seed: int) -> Any:
    from stable_baselines3.common.utils import LinearSchedule

    arguments = {key: value for key, value in settings.items() if key != "num_envs"}
    network = {key: arguments.pop(key) for key in _NETWORK_SETTINGS if key in arguments}
    rate = arguments["learning_rate"]
    arguments["learning_rate"] = LinearSchedule(rate, rate / 10, 1.0)
    return recipe.load()(recipe.policy, env, policy_kwargs=network, seed=seed, device="cpu", **arguments)
