"""A training's arguments, checked."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ipd_baselines._rl.evaluation import mean_length
from ipd_baselines._rl.recipes import RECIPES, Recipe, find_algorithm, settings_for
from ipd_env import Encoder, InputError, Rules, make_policy
from ipd_env.authoring import Players
from ipd_env.hosting import FunctionPolicy, checked_seed, named_players
from ipd_env.support import checked_count
from ipd_wrappers.learning import SELF, Lineup, Seat

LEAGUE = "league"
MAX_STEPS = 10**12


@dataclass(frozen=True)
class Plan:
    rules: Rules
    # Policies by name. SELF and LEAGUE have None.
    opponents: Mapping[str, Any]
    seat: Seat
    algorithm: str
    settings: Mapping[str, Any]
    steps: int
    seed: int

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.algorithm]

    @property
    def encoder(self) -> Encoder:
        return Encoder(self.rules.game, self.rules.memory)

    @property
    def fixed_opponents(self) -> dict[str, Any]:
        return {name: policy for name, policy in self.opponents.items() if policy is not None}

    @property
    def identity(self) -> dict[str, Any]:
        """What, with the rules, must be the same for a checkpoint to be resumed, as JSON data."""
        identity = {
            "algorithm": self.algorithm,
            "opponents": list(self.opponents),
            "seat": self.seat,
            "seed": self.seed,
            "hyperparameters": self.settings,
        }
        return dict(json.loads(json.dumps(identity, default=repr)))

    @cached_property
    def definitions(self) -> dict[str, str]:
        """A hash of each opponent that describes itself. A fingerprint won't do: mending a bug changes it."""
        return {
            name: hashlib.sha256(json.dumps(policy.describe(), default=repr).encode()).hexdigest()
            for name, policy in self.fixed_opponents.items()
            if hasattr(policy, "describe") and not isinstance(policy, FunctionPolicy)
        }


def make_plan(
    rules: Rules,
    opponent: Players,
    seat: Seat | None,
    algorithm: str | None,
    hyperparameters: Mapping[str, Any],
    steps: int | None,
    seed: int,
) -> Plan:
    algorithm = find_algorithm(algorithm, rules)
    steps = checked_count("steps", RECIPES[algorithm].steps if steps is None else steps, MAX_STEPS)
    if steps < mean_length(rules):
        raise InputError(
            f"steps is {steps:,}, which is less than one match: train longer, or on fewer rounds"
        )
    seat = ("random" if rules._on_board else 0) if seat is None else seat
    opponents = _opponents(opponent)
    Lineup(rules, opponents, seat)  # refuses a bad seat or opponent before torch takes seconds to load
    if SELF in opponents and rules._on_board and algorithm == "recurrent_ppo":
        raise InputError("in self-play a recurrent network would learn from its waiting turns: use league")
    settings = settings_for(RECIPES[algorithm], rules, hyperparameters)
    return Plan(rules, opponents, seat, algorithm, settings, steps, checked_seed(seed))


def _opponents(opponent: Players) -> dict[str, Any]:
    named = named_players(opponent)
    if SELF in named and len(named) > 1:
        raise InputError("self can't be one of several opponents, but league can")
    return {
        name: None if name in (SELF, LEAGUE) and player == name else make_policy(player)
        for name, player in named.items()
    }
