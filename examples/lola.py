"""LOLA with exact gradients, after Foerster et al. (2018), "Learning with Opponent-Learning Awareness".

A naive learner climbs its own discounted value. A LOLA learner also climbs through the step that its opponent
is about to take. The paper reports -1.98 a round for naive pairs, and -1.06 for LOLA pairs. This needs torch.
"""

import torch

import ipd_env
from ipd_baselines import expected_scores
from ipd_benchmarks import tournament

PAYOFFS, DISCOUNT = {"R": -1, "S": -3, "T": 0, "P": -2}, 0.96
PAIRS, UPDATES, STEP_SIZE, LOOK_AHEAD = 50, 200, 1.0, 1.0
STATES = ("cc", "cd", "dc", "dd", "first")  # a policy is a logit of cooperating in each, own move first
SWAPPED = [0, 2, 1, 3, 4]  # the same states from the other seat

# A chance of 4% to stop after each round is a discount of 0.96.
env = ipd_env.make("ipd", payoffs=PAYOFFS, stop_probability=1 - DISCOUNT)
rewards = torch.tensor(env.rules.round_rewards(0), dtype=torch.float64).flatten()


def values(first, second):
    """Both seats' discounted values, from the Markov chain over the last round's moves."""
    p, q = first.sigmoid(), second.sigmoid()[:, SWAPPED]
    chances = torch.stack([p * q, p * (1 - q), (1 - p) * q, (1 - p) * (1 - q)], dim=2)
    visits = torch.linalg.solve(torch.eye(4) - DISCOUNT * chances[:, :4].mT, chances[:, 4])
    return visits @ rewards, visits @ rewards[SWAPPED[:4]]


def gradient(value, logits):
    return torch.autograd.grad(value.sum(), logits, create_graph=True)[0]


def direction(own, other, own_value, other_value, look_ahead):
    others_step = look_ahead * gradient(other_value, other)
    gain_from_it = (gradient(own_value, other).detach() * others_step).sum(dim=1)
    return gradient(own_value + gain_from_it, own)


def learn(look_ahead):
    """Many pairs at once, each from its own random start."""
    logits = torch.randn(2, PAIRS, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    for _ in range(UPDATES):
        first, second = (each.requires_grad_() for each in logits.clone().detach())
        first_value, second_value = values(first, second)
        logits[0] += STEP_SIZE * direction(first, second, first_value, second_value, look_ahead).detach()
        logits[1] += STEP_SIZE * direction(second, first, second_value, first_value, look_ahead).detach()
    return logits


def player(logits):
    chances = zip(STATES, logits.sigmoid().tolist(), strict=True)
    return f"memory_one({', '.join(f'{state}={chance:.6f}' for state, chance in chances)})"


players = {name: name for name in ("tit_for_tat", "win_stay_lose_shift", "always_defect", "always_cooperate")}
for name, look_ahead in (("naive", 0.0), ("LOLA", LOOK_AHEAD)):
    pairs = [(player(first), player(second)) for first, second in zip(*learn(look_ahead), strict=True)]
    a_round = torch.tensor([expected_scores(env, *pair) for pair in pairs]) * (1 - DISCOUNT)
    print(f"{name}: {a_round.mean():.2f} a round (s.d. {a_round.std():.2f}) over {PAIRS} pairs")
    players[f"{name} 0"], players[f"{name} 1"] = pairs[0]
    print(f"  the first learnt {pairs[0][0]}")

standings = tournament(players, payoffs=PAYOFFS, rounds=100, repetitions=20).standings
print(standings[["rank", "player", "score_per_round"]].round(2).to_string(index=False))
