"""The environment for repeated simultaneous games: the dilemma and rock-paper-scissors."""

from collections.abc import Mapping
from operator import index
from typing import Any

import numpy as np
from numpy import frombuffer

from ipd_env._envs.base import GameEnv, Step
from ipd_env._match.encoder import FLOAT32, layout_for
from ipd_env._rules.rules import Rules
from ipd_env._support.random import noise_hits, noise_key


class RepeatedEnv(GameEnv):
    def __init__(self, rules: Rules, render_mode: str | None = None) -> None:
        super().__init__(rules, render_mode)
        self._layout = layout_for(rules.public, rules.memory)
        self._rewards = rules._round_rewards
        self._action_count = len(rules.payoffs)
        self._all_legal = np.ones(self._action_count, np.int8)
        self._noise_threshold, self._struck = rules._noise_threshold, rules._struck

    def _begin(self) -> None:
        self._round, self._length = 0, int(self.rules.horizon._draw(self._key))
        self._noise_key = noise_key(self._key)
        self._window_0 = self._window_1 = self._layout.empty_window

    def step(self, actions: Mapping[str, Any]) -> Step:
        # This is the hot path of most training loops, so both seats are written out and checks come last.
        try:
            intended_0, intended_1 = index(actions["player_0"]), index(actions["player_1"])
        except (LookupError, TypeError):
            intended_0, intended_1 = self._checked(actions)
        count = self._action_count
        if not (self.agents and 0 <= intended_0 < count and 0 <= intended_1 < count):
            self._checked(actions)

        move_0, move_1 = intended_0, intended_1
        if self._noise_threshold:
            hit_0, hit_1 = noise_hits(self._noise_key, self._round, self._noise_threshold)
            move_0 = self._struck[move_0] if hit_0 else move_0
            move_1 = self._struck[move_1] if hit_1 else move_1
        log_0, log_1 = self._logs
        log_0.record(move_0, move_1, intended_0)
        log_1.record(move_1, move_0, intended_1)
        self._round = round = self._round + 1
        reward_0, reward_1 = self._rewards[move_0][move_1], self._rewards[move_1][move_0]
        if round == self._length or self.render_mode == "human":
            return self._stepped((reward_0, reward_1), over=round == self._length)

        layout = self._layout
        width = len(layout.empty_window)
        self._window_0 = window_0 = (layout.one_hot[move_0][move_1] + self._window_0)[:width]
        self._window_1 = window_1 = (layout.one_hot[move_1][move_0] + self._window_1)[:width]
        features, gap, mask = layout.features, log_0.my_ticks - log_1.my_ticks, self._all_legal
        return (
            {
                "player_0": frombuffer(window_0 + features(round, gap, move_0 != intended_0), FLOAT32),
                "player_1": frombuffer(window_1 + features(round, -gap, move_1 != intended_1), FLOAT32),
            },
            {"player_0": reward_0, "player_1": reward_1},
            {"player_0": False, "player_1": False},
            {"player_0": False, "player_1": False},
            {
                "player_0": {"view": log_0.view(), "action_mask": mask.copy()},
                "player_1": {"view": log_1.view(), "action_mask": mask.copy()},
            },
        )
