"""What a Stable-Baselines3 model keeps of the observations that it learnt on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ipd_baselines._rl.network import Array
from ipd_env import Encoder

_ROUNDING = 1e-3
_LSTM_GATES = 4


class Traces:
    """Its last observations, and its optimiser's mean gradient, which is a weighted sum of recent ones.

    With `is_normalized`, only the observations that VecNormalize was given are looked at.
    """

    def __init__(self, model: Mapping[str, Any], optimizer: Mapping[str, Any], is_normalized: bool) -> None:
        original, last = model.get("_last_original_obs"), model.get("_last_obs")
        # An algorithm with a replay buffer keeps an original observation whatever its environment.
        self.may_be_normalized = original is not None and (last is not None or "buffer_size" not in model)
        self._last = original if is_normalized else last
        self._sums = None if is_normalized else _input_gradients(model, optimizer, "exp_avg")
        self._squares = _input_gradients(model, optimizer, "exp_avg_sq", "square_avg")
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

    def may_be_stack_of(self, encoder: Encoder) -> bool:
        """An input that the newest frame never showed, such as a slip, can't have been in an older one."""
        if self._squares is not None:
            was_shown = self._squares.any(axis=0).reshape(-1, encoder.size)
            if (was_shown & ~was_shown[-1]).any():
                return False
        return self.last_are_from(encoder) is not False

    def _moves_shown(self, rounds: Array) -> tuple[Array, Array]:
        return rounds[..., : self._own_moves].sum(-1), rounds[..., self._own_moves :].sum(-1)


def _parts(rows: Array, encoder: Encoder) -> tuple[Array, Array]:
    """The remembered rounds as [row, round, move], and the other features as [feature, row]."""
    width = encoder.size - replace(encoder, memory=0).size
    rounds = rows[:, :width].reshape(len(rows), encoder.memory, width // max(encoder.memory, 1))
    return rounds, rows[:, width:].T


def _input_gradients(model: Mapping[str, Any], optimizer: Mapping[str, Any], *names: str) -> Array | None:
    """The optimiser's running means as [unit, input], for the layers that read the observations."""
    if "features_extractor_class" in model["policy_kwargs"] or not model["observation_space"].shape:
        return None
    if any(group.get("weight_decay") for group in optimizer.get("param_groups", ())):
        return None
    inputs = model["observation_space"].shape[0]
    means = [state[name] for state in optimizer.get("state", {}).values() for name in names if name in state]
    if any(mean.shape[:1] in ((inputs,), (_LSTM_GATES * inputs,)) for mean in means):
        return None  # a hidden layer as wide as the observation could be taken for it
    layers = [np.asarray(mean.cpu()) for mean in means if mean.shape[1:] == (inputs,)]
    return np.concatenate(layers) if layers else None
