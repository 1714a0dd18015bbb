"""What a Stable-Baselines3 model keeps of the observations that it learnt on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ipd_baselines._rl.network import Array
from ipd_env import Encoder

_ROUNDING = 1e-3


class Traces:
    """Its last observations, and its optimiser's mean gradient, which is a weighted sum of recent ones.

    With `is_normalized`, only the observations that VecNormalize was given are looked at.
    """

    def __init__(self, model: Mapping[str, Any], optimizer: Mapping[str, Any], is_normalized: bool) -> None:
        original, last = model.get("_last_original_obs"), model.get("_last_obs")
        # An algorithm with a replay buffer keeps an original observation whatever its environment.
        self.may_be_normalized = original is not None and (last is not None or "buffer_size" not in model)
        self._last = original if is_normalized else last
        self._sums = None if is_normalized else _mean_gradient(model, optimizer)
        self._own_moves = int(getattr(model["action_space"], "n", 0))

    def are_from(self, encoder: Encoder) -> bool | None:
        """Whether they are the encoder's observations as they are. None if nothing shows."""
        verdicts = {self.last_are_from(encoder), self.sums_are_from(encoder)} - {None}
        return all(verdicts) if verdicts else None

    def last_are_from(self, encoder: Encoder) -> bool | None:
        """The same of the last observations alone, which may be several of the encoder's side by side."""
        if self._last is None:
            return None
        rows = np.reshape(self._last, (-1, encoder.size))
        if not (np.abs(rows) <= 1).all():
            return False
        if replace(encoder, memory=1).size == replace(encoder, memory=0).size:
            # A game's own features can be anything, but normalising leaves no whole numbers.
            return True if (rows == rows.round()).all() else None
        rounds, (progress, hazard, lead, lead_sign, slipped) = _parts(rows, encoder)
        own, other = self._moves_shown(rounds)
        rules = (
            np.isin(rounds, (0, 1)),
            (own == other) & (own <= 1),
            (own[:, :1] == 1) == (progress > 0)[:, None],
            (progress >= 0) & (hazard >= 0) & (np.abs(lead) < 1) & (np.sign(lead) == lead_sign),
            np.isin(slipped, (0, 1)),
        )
        return all(rule.all() for rule in rules)

    def sums_are_from(self, encoder: Encoder) -> bool | None:
        """Each remembered round shows as many moves of one seat as of the other, and so does any sum."""
        if self._sums is None:
            return None
        rounds, _ = _parts(self._sums, encoder)
        if not rounds.any():
            return None
        own, other = self._moves_shown(rounds)
        return bool(np.abs(own - other).max() <= _ROUNDING * np.abs(self._sums).max())

    def _moves_shown(self, rounds: Array) -> tuple[Array, Array]:
        return rounds[..., : self._own_moves].sum(-1), rounds[..., self._own_moves :].sum(-1)


def _parts(rows: Array, encoder: Encoder) -> tuple[Array, Array]:
    """The remembered rounds as [row, round, move], and the other features as [feature, row]."""
    width = encoder.size - replace(encoder, memory=0).size
    rounds = rows[:, :width].reshape(len(rows), encoder.memory, width // max(encoder.memory, 1))
    return rounds, rows[:, width:].T


def _mean_gradient(model: Mapping[str, Any], optimizer: Mapping[str, Any]) -> Array | None:
    """Adam's, for the layer that reads the observations, if nothing else has gone into it."""
    if "features_extractor_class" in model["policy_kwargs"]:
        return None
    if any(group.get("weight_decay") for group in optimizer.get("param_groups", ())):
        return None
    states = optimizer.get("state", {})
    gradient = states.get(0, {}).get("exp_avg")
    if gradient is None or tuple(gradient.shape[1:]) != model["observation_space"].shape:
        return None
    return np.asarray(gradient.cpu())
