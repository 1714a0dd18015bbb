"""What a Stable-Baselines3 model keeps of the observations that it learnt on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ipd_baselines._rl.card import LAST_ROUND, AgentCard
from ipd_baselines._rl.network import Array
from ipd_env import MatrixGame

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

    def are_from(self, card: AgentCard) -> bool | None:
        """Whether they are the card's observations as they are. None if nothing shows."""
        verdicts = {self.last_are_from(card), self.sums_are_from(card)} - {None}
        return all(verdicts) if verdicts else None

    def last_are_from(self, card: AgentCard) -> bool | None:
        """The same of the last observations alone, which may be several of the card's side by side."""
        if self._last is None:
            return None
        rows = np.reshape(self._last, (-1, card.inputs))
        if not (np.abs(rows) <= 1).all():
            return False
        if not isinstance(card.game, MatrixGame):
            # A game's own features can be anything, but normalising leaves no whole numbers.
            return True if (rows == rows.round()).all() else None
        if card.observation == LAST_ROUND:
            states = rows if card.game.symmetric else rows[:, :-1]
            return bool(np.isin(rows, (0, 1)).all() and (states.sum(axis=1) == 1).all())
        rounds, (progress, hazard, lead, lead_sign, *flags) = _parts(rows, card)
        own, other = _moves_shown(rounds)
        rules = (
            np.isin(rounds, (0, 1)),
            (own == other) & (own <= 1),
            (own[:, :1] == 1) == (progress > 0)[:, None],
            (progress >= 0) & (hazard >= 0) & (np.abs(lead) < 1) & (np.sign(lead) == lead_sign),
            np.isin(flags, (0, 1)),
        )
        return all(rule.all() for rule in rules)

    def sums_are_from(self, card: AgentCard) -> bool | None:
        """Each remembered round shows as many moves of one seat as of the other, and so does any sum."""
        if self._sums is None or not isinstance(card.game, MatrixGame) or card.observation == LAST_ROUND:
            return None
        rounds, _ = _parts(self._sums, card)
        if not rounds.any():
            return None
        own, other = _moves_shown(rounds)
        return bool(np.abs(own - other).max() <= _ROUNDING * np.abs(self._sums).max())

    def may_be_stack_of(self, card: AgentCard) -> bool:
        """An input that the newest frame never showed, such as a slip, can't have been in an older one."""
        if self._squares is not None:
            was_shown = self._squares.any(axis=0).reshape(-1, card.inputs)
            if (was_shown & ~was_shown[-1]).any():
                return False
        return self.last_are_from(card) is not False


def _parts(rows: Array, card: AgentCard) -> tuple[Array, Array]:
    """The remembered rounds as [row, round, mover, move], and the other features as [feature, row]."""
    moves = max(len(card.game.actions_of(seat)) for seat in (0, 1))
    width = card.memory * 2 * moves
    return rows[:, :width].reshape(len(rows), card.memory, 2, moves), rows[:, width:].T


def _moves_shown(rounds: Array) -> tuple[Array, Array]:
    return rounds[:, :, 0].sum(-1), rounds[:, :, 1].sum(-1)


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
