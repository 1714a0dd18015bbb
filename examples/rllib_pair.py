"""Two independent PPO learners in RLlib, on one computer. It needs `pip install "ray[rllib]" torch`."""

import os
from unittest import mock

# Ray reads these as it is imported. The second keeps it to the loopback address, on Linux too.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

import ipd_env

RULES = {"rounds": 20, "observation": "last_round", "truncate": True}
env = ipd_env.make("ipd", **RULES)

# Even with no dashboard and no usage statistics, Ray's API server asks the clouds' metadata addresses
# where it is running. Training doesn't need that server.
with mock.patch("ray._private.node.Node.start_api_server"):
    ray.init(address="local", num_cpus=1, include_dashboard=False, object_store_memory=100 * 2**20)

register_env("ipd", lambda config: ParallelPettingZooEnv(ipd_env.make("ipd", views=False, **RULES)))
algorithm = (
    PPOConfig()
    .environment("ipd")
    .env_runners(num_env_runners=0)
    .multi_agent(policies=set(env.possible_agents), policy_mapping_fn=lambda agent, *_, **__: agent)
    .rl_module(model_config={"fcnet_hiddens": [16]})
    .training(gamma=0.96, lambda_=0.5, lr=0.01, train_batch_size_per_learner=400, num_epochs=4)
    .debugging(seed=0)
    .build_algo()
)
for iteration in range(1, 9):
    returns = algorithm.train()["env_runners"]["agent_episode_returns_mean"]
    print(f"Iteration {iteration}: mean scores {returns['player_0']:.1f} and {returns['player_1']:.1f}")


def player(agent):
    """A function from a view to a move is a policy, here and in tournaments."""
    module = algorithm.get_module(agent)

    def learnt(view):
        observation = torch.tensor(env.encoder.encode(view))[None]
        return int(module.forward_inference({"obs": observation})["action_dist_inputs"].argmax())

    return learnt


for agent in env.possible_agents:
    match = ipd_env.play(env, player(agent), "always_cooperate", seed=0)
    print(f"{agent} against always_cooperate: {match.scores[0]:g} to {match.scores[1]:g}")
algorithm.stop()
ray.shutdown()
