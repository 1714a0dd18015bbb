"""How well an agent plays, and how well it could."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np

from ipd_baselines._rl.policy import TrainedPolicy
from ipd_baselines._solvers.response import best_response
from ipd_env import InputError, Rules
from ipd_env.authoring import derive
from ipd_wrappers.learning import AgainstOpponents, Lineup, Seat


class _EvenLineup(Lineup):
    """Deals the pairings in turn, so that a mean over matches weighs each alike."""

    def draw(self, episode_key: Any) -> Any:
        return np.arange(len(episode_key)) % len(self.pairings)


def measure_of(rules: Rules) -> str:
    """What an agent is judged by under these rules."""
    return "outcome" if rules.objective == "win" else "score"


def mean_length(rules: Rules) -> float:
    """A match's mean number of rounds, estimated from a fixed sample."""
    return float(np.mean(rules.horizon.draw(derive(0, np.arange(1_000)))))


def evaluate(
    policy: TrainedPolicy, rules: Rules, opponents: Mapping[str, Any], seat: Seat, matches: int, seed: int
) -> dict[str, float]:
    """The mean final score and the mean outcome of its best moves, over at least this many matches."""
    lineup = _EvenLineup(rules, opponents, seat)
    size = math.ceil(matches / len(lineup.pairings)) * len(lineup.pairings)
    learners = AgainstOpponents(rules, size, lineup)
    observations = learners.reset(seed)
    state = np.zeros((size, policy._network.state_size), np.float32)
    totals = np.zeros(2)
    while not learners.resting.all():
        logits, state = policy._network.forward(observations, state)
        masks = learners.masks()
        step = learners.step(np.where(masks, logits[:, : masks.shape[1]], -np.inf).argmax(axis=1))
        observations = step.observations
        if step.results:
            totals += [step.results[name][step.over].sum() for name in ("score", "outcome")]
    return {"matches": size, "score": float(totals[0] / size), "outcome": float(totals[1] / size)}


def optimum(rules: Rules, opponents: Mapping[str, Any], seat: Seat) -> float | None:
    """The mean of what each opponent's own best response expects, or None unless all can be solved."""
    pairings = Lineup(rules, opponents, seat).pairings
    try:
        responses = [best_response(rules, opponents[name], seat=seat) for name, seat in pairings]
    except InputError:
        return None
    return fmean(best.value if rules.objective == "win" else best.score for best in responses)
