"""Train an agent against a pool in a noisy game of hidden length, and rank it in Axelrod's first tournament.

Needs the rl and peers extras. The steps are few so that it is quick; leave them out for a stronger agent.
"""

from ipd_baselines import train
from ipd_benchmarks import tournament

rules = {"noise": 0.05, "rounds": (30, 70), "hide_horizon": True}
training = train("ipd", "classics", steps=50_000, seed=0, out="agent.zip", **rules)
print(training)

results = tournament(["agent=sb3:agent.zip", "axelrod_first"], repetitions=2, **rules)
print(results.standings[["rank", "player", "mean_score", "ci_low", "ci_high"]].to_string(index=False))
