"""How close PPO comes to exact optimal play, how soon, and how much of its time the environment takes."""

import time
from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import ipd_baselines
import ipd_env
from ipd_baselines._rl.recipes import RECIPES, new_model, settings_for
from ipd_wrappers import make_sb3
from speed.measuring import Row

OPPONENTS = ("always_defect", "tit_for_tat", "grim")
SHARE_STEPS = 64_000


def learning(seed: int = 0) -> Iterator[tuple[str, float, float, float]]:
    """Opponent, final years, optimum and seconds, for PPO's defaults in the twist game."""
    for opponent in OPPONENTS:
        started = time.perf_counter()
        training = ipd_baselines.train("ipd", opponent, preset="prison_twist", seed=seed, progress=False)
        assert training.optimum is not None
        yield opponent, training.score, training.optimum, time.perf_counter() - started


class Timed(VecEnvWrapper):
    seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        started = time.process_time()
        result = self.venv.step_wait()
        self.seconds += time.process_time() - started
        return result


def environment_share(opponent: str, tuned: bool) -> float:
    """The share of `learn`'s processor time that goes to stepping the environment, opponents included.

    `tuned` takes the settings of `train`, and otherwise PPO has SB3's own, with a shorter rollout.
    """
    torch.set_num_threads(1)
    recipe = RECIPES["ppo"]
    env = Timed(make_sb3("ipd", recipe.settings["num_envs"], opponent, noise=0.05))
    if tuned:
        model = new_model(recipe, settings_for(recipe, ipd_env.make(noise=0.05).rules, {}), env, seed=0)
    else:
        model = PPO("MlpPolicy", env, n_steps=100, seed=0, device="cpu")
    model.learn(1)  # torch's first update loads much of it
    env.seconds, started = 0.0, time.process_time()
    model.learn(SHARE_STEPS if tuned else SHARE_STEPS // 5)
    return env.seconds / (time.process_time() - started)


def rows() -> Iterator[Row]:
    for opponent, years, optimum, seconds in learning():
        work = f"PPO against {opponent}"
        yield Row(
            f"{work}: years over the optimum", f"{years:g}", f"{optimum:g}", years - optimum, 2, True, "{:g}"
        )
        yield Row(f"{work}: training time", "", "", seconds, 60, True, "{:.0f} s")
    for tuned, settings in ((False, "SB3's settings"), (True, "train's settings")):
        for opponent in ("tit_for_tat", "classics"):
            work = f"Environment's share of PPO, {settings}, against {opponent}"
            yield Row(work, "", "", environment_share(opponent, tuned), 0.1, True, "{:.1%}")
