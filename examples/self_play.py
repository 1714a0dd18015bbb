"""Train in self-play with a hand-written loop on the vector environment.

One table of Q-values plays both seats of 512 matches at once. Its state is the last round's moves.
"""

import numpy as np

import ipd_env

MATCHES, STEPS, LEARNING_RATE, DISCOUNT, EXPLORATION = 512, 2_000, 0.3, 0.95, 0.05
STATES = ("after CC", "after CD", "after DC", "after DD", "first round")
RULES = {"payoffs": {"R": 4, "S": 0, "T": 5, "P": 1}, "noise": 0.02, "memory": 1}

vec = ipd_env.make_vec("ipd", num_envs=MATCHES, **RULES)
rng = np.random.default_rng(0)
values = np.zeros((len(STATES), 2))


def states_of(observations):
    """An observation starts with the last round, one-hot: my C, my D, their C, their D."""
    played = observations[..., :4].any(axis=-1)
    return np.where(played, 2 * observations[..., 1] + observations[..., 3], 4).astype(int)


states = states_of(vec.reset(seed=0)[0])  # [match, seat]
for step in range(STEPS):
    exploring = rng.random(states.shape) < EXPLORATION
    actions = np.where(exploring, rng.integers(2, size=states.shape), values.argmax(axis=1)[states])
    observations, rewards, terminated, _, infos = vec.step(actions)

    # A finished match has already started again, and the position it ended on is in the infos.
    reached = np.where(terminated[:, None, None], infos.get("final_observation", 0), observations)
    targets = rewards + DISCOUNT * values.max(axis=1)[states_of(reached)]
    errors, visits = np.zeros_like(values), np.zeros_like(values)
    np.add.at(errors, (states, actions), targets - values[states, actions])
    np.add.at(visits, (states, actions), 1)
    values += LEARNING_RATE * errors / np.maximum(visits, 1)
    states = states_of(observations)
    if step % 500 == 499:
        print(f"step {step + 1:>5}: {rewards.mean():.2f} points a round")

moves = values.argmax(axis=1)
print("Learnt:", ", ".join(f"{state} {'CD'[move]}" for state, move in zip(STATES, moves, strict=True)))


def learnt(view):
    return moves[states_of(vec.encoder.encode(view))]


for opponent in (learnt, "tit_for_tat", "always_defect"):
    match = ipd_env.play(ipd_env.make("ipd", **RULES), learnt, opponent, seed=0)
    print(f"Against {match.players[1]}: {match.scores[0]:g} to {match.scores[1]:g}")
