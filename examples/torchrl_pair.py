"""Two PPO learners in TorchRL, with a critic that sees both seats. It needs `pip install torchrl`."""

import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, PettingZooWrapper, check_env_specs, set_exploration_type
from torchrl.modules import MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import ipd_env

torch.manual_seed(0)
game = ipd_env.make("ipd", rounds=20, observation="last_round", truncate=True, views=False)
env = PettingZooWrapper(game, categorical_actions=True, seed=0)  # both seats are in the group "player"
check_env_specs(env)


def network(outputs, key, centralized):
    layers = MultiAgentMLP(
        game.encoder.size, outputs, n_agents=2, centralized=centralized, share_params=False, num_cells=[16]
    )
    return TensorDictModule(layers, in_keys=[("player", "observation")], out_keys=[("player", key)])


logits = network(2, "logits", centralized=False)
actor = ProbabilisticActor(
    logits,
    in_keys=[("player", "logits")],
    out_keys=[env.action_key],
    distribution_class=torch.distributions.Categorical,
    return_log_prob=True,
)
loss = ClipPPOLoss(actor, network(1, "state_value", centralized=True))
loss.set_keys(
    reward=env.reward_key,
    action=env.action_key,
    value=("player", "state_value"),
    done=("player", "done"),
    terminated=("player", "terminated"),
)
loss.make_value_estimator(ValueEstimators.GAE, gamma=0.96, lmbda=0.5)
optimiser = torch.optim.Adam(loss.parameters(), lr=0.01)

for iteration in range(1, 9):
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        batch = env.rollout(200, actor, break_when_any_done=False)
        loss.value_estimator(
            batch, params=loss.critic_network_params, target_params=loss.target_critic_network_params
        )
    for _ in range(8):
        parts = loss(batch)
        optimiser.zero_grad()
        (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
        optimiser.step()
    first, second = batch["next", "player", "reward"].mean(0).flatten().tolist()
    print(f"Iteration {iteration}: {first:.2f} and {second:.2f} points a round")


def player(seat):
    """A function from a view to a move is a policy, here and in tournaments."""

    def learnt(view):
        observations = torch.tensor(game.encoder.encode(view)).expand(2, -1)
        return int(logits(observations)[seat].argmax())

    return learnt


for seat, agent in enumerate(game.possible_agents):
    match = ipd_env.play(game, player(seat), "always_cooperate", seed=0)
    print(f"{agent} against always_cooperate: {match.scores[0]:g} to {match.scores[1]:g}")
