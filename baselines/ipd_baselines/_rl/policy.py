"""A trained network as a player."""

import os
from typing import Any

import numpy as np

from ipd_baselines._rl.agent_file import Card, agent_bytes
from ipd_baselines._rl.network import Array, Network, weights_digest
from ipd_env import PASS, BatchActor, BatchView, Encoder, InputError, PublicRules, Rules, Setting, View
from ipd_env.authoring import ScalarOrArray, uniform
from ipd_env.hosting import BatchEncoder, SeatLog
from ipd_env.support import brief, replacing


class TrainedPolicy:
    """An agent from `train`, `from_sb3` or a file. It encodes views itself, and plays only legal moves.

    It plays its best move, or samples from its distribution if `deterministic` is false.
    """

    def __init__(self, network: Network, card: Card, name: str, deterministic: bool = True) -> None:
        if not isinstance(deterministic, bool):
            raise InputError(f"deterministic must be true or false, not {brief(deterministic)}")
        if not all(np.isfinite(array).all() for array in network.parameters):
            raise InputError(f"{name} has weights that aren't finite numbers: its training diverged")
        self.name, self.deterministic = name, deterministic
        self._network, self._card = network, card
        self._seed: int | None = None  # until a first reset, each view's own
        self._recall: _Recall | None = None

    @property
    def encoder(self) -> Encoder:
        return self._card.encoder

    @property
    def rules(self) -> Rules | None:
        """The rules it was trained on, if they are known. It plays the same game under any others."""
        return self._card.rules

    def reset(self, seed: int) -> None:
        self._seed, self._recall = seed, None

    def check_rules(self, rules: PublicRules) -> None:
        if rules.game != self.encoder.game:
            raise InputError(f"{self.name} can't play {rules.game}: it was trained on {self.encoder.game}")

    def describe(self) -> dict[str, Any]:
        return {
            "weights_sha256": weights_digest(self._network),
            "game": self.encoder.game,
            "encoder": {"memory": self.encoder.memory, "version": self.encoder.version},
            "deterministic": self.deterministic,
        }

    def act(self, view: View) -> int:
        self.check_rules(view.rules)
        mask = np.zeros((1, len(view.rules.action_names)), np.bool_)
        mask[0, list(view.legal_actions)] = True
        if not (self._recall and self._recall.follows(view)):
            self._recall = _Recall(self, view)
        logits, _ = self._network.forward(self.encoder.encode(view)[None], self._recall.state_before(view))
        return int(self._choose(logits, mask, view.seed if self._seed is None else self._seed, view.round)[0])

    def batch(self, setting: Setting, size: int) -> BatchActor:
        self.check_rules(setting.rules)
        return _Actor(self, setting.rules, size)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write plain arrays that `agent:PATH` plays without torch."""
        if (content := agent_bytes(self._network, self._card)) is None:
            raise InputError(f"{self.name} is recurrent or custom, so it can't be saved as plain arrays")
        with replacing(path) as file:
            file.write(content)

    def __repr__(self) -> str:
        return f"TrainedPolicy({self.name!r}, game={self.encoder.game!r})"

    def _choose(self, logits: Array, mask: Array, seed: ScalarOrArray, round: ScalarOrArray) -> Array:
        logits = np.where(mask, logits, -np.inf)
        if self.deterministic:
            return np.asarray(logits.argmax(axis=1))
        cuts = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64).cumsum(axis=1)
        return np.asarray((cuts / cuts[:, -1:] <= np.reshape(uniform(seed, round), (-1, 1))).sum(axis=1))


class _Recall:
    """A recurrent network's state in one match. It follows any view, by reading the turns it hasn't seen."""

    def __init__(self, policy: TrainedPolicy, view: View) -> None:
        self._network, self._encoder = policy._network, policy.encoder
        self._source, self._read = view._log, SeatLog(view.setting)
        self._state = np.zeros((1, self._network.state_size), np.float32)

    def follows(self, view: View) -> bool:
        return view._log is self._source and view.round >= len(self._read.own)

    def state_before(self, view: View) -> Array:
        for round in range(len(self._read.own), view.round if self._state.size else 0):
            earlier = self._read.view()
            if earlier.legal_actions != (PASS,):
                _, self._state = self._network.forward(self._encoder.encode(earlier)[None], self._state)
            self._read.record(view.my_moves[round], view.opponent_moves[round], view.my_intended[round])
        return self._state


class _Actor:
    def __init__(self, policy: TrainedPolicy, rules: PublicRules, size: int) -> None:
        self._policy = policy
        self._encoder = BatchEncoder(policy.encoder, rules, size)
        self._state = np.zeros((size, policy._network.state_size), np.float32)

    def act(self, views: BatchView) -> Array:
        mask = views.action_mask
        before = self._state[views.rows] * (views.round > 0)[:, None]
        logits, after = self._policy._network.forward(self._encoder.encode(views), before)
        # A network is never shown the turns in which it waits.
        self._state[views.rows] = np.where(mask[:, PASS:], before, after) if views.rules._on_board else after
        return self._policy._choose(logits, mask, views.seed, views.round)
