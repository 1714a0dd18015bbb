"""The plain engine: any policies, one match at a time, through `ipd_env.play`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._engines.played import Played
from ipd_env import IpdError, Match, Matchup, Policy, Rules, play
from ipd_env._make import env_for


@dataclass(frozen=True)
class PlainTask:
    rules: Rules
    policies: tuple[Policy, Policy]
    matchup: Matchup
    seeds: NDArray[np.int64]

    def __call__(self) -> Played:
        env = env_for(self.rules)
        matches: list[Match] = []
        failure = None
        try:
            for seed in self.seeds.tolist():
                matches.append(play(env, *self.policies, seed, matchup=self.matchup))
        except IpdError as error:
            failure = error
        played = Played.from_matches(matches)
        played.error = failure
        return played
