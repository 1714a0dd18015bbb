"""One seat of a game as a Gymnasium environment."""

from dataclasses import replace
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

import ipd_env
from ipd_env.authoring import Players, derive
from ipd_env.hosting import (
    AGENTS,
    RENDER_MODES,
    checked_action,
    checked_seed,
    for_a_match,
    policy_seed,
    start,
    unrecorded_move,
)
from ipd_wrappers._lineup import Lineup, Seat, early_forfeit, is_self_play, matchup
from ipd_wrappers._spaces import marked

Observation: TypeAlias = NDArray[np.float32]


class SingleAgentEnv(gymnasium.Env[Any, Any]):
    """The opponent is part of the environment: it talks and moves, and the learner never has to wait."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        game: str = "ipd",
        opponent: Players = "random",
        seat: Seat = 0,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._game = ipd_env.make(game, render_mode=render_mode, **options)
        self.rules, self.encoder, self.render_mode = self._game.rules, self._game.encoder, render_mode
        self.observation_space = self._game.observation_space(AGENTS[0])
        self.action_space = marked(self._game.action_space(AGENTS[0]), self.rules)
        if is_self_play(opponent):
            raise ipd_env.InputError("self-play fills both seats, so it needs make_sb3 or make_gym_vec")
        self._lineup = Lineup(self.rules, ipd_env.make_players(opponent), seat)
        self._name, self._seat = self._lineup.pairings[0]
        self._opponent = self._lineup.policies[self._name]
        self._seed: int | None = None
        self._episode = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None or self._seed is None:
            self._seed, self._episode = checked_seed(seed), 0
            super().reset(seed=self._seed)
        else:
            self._episode += 1
        key = derive(self._seed, self._episode)
        self._name, self._seat = self._lineup.pairings[self._lineup.draw(key)]
        policy, opponent_seed = self._lineup.policies[self._name], policy_seed(key, 1 - self._seat)
        self._opponent = for_a_match(policy, self._name, opponent_seed)
        start(self._opponent, self._name, opponent_seed)
        observations, infos = self._game.reset(
            None if self._episode else self._seed, {"matchup": matchup(self._name, self._seat)}
        )
        infos = self._let_opponent_talk(infos)
        if self._is_waiting():
            observations, _, _, _, infos = self._play_round(ipd_env.PASS)
            if not self._game.agents:
                raise early_forfeit(self._name)
        return observations[self._agent], {**infos[self._agent], "opponent": self._name}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observations, rewards, over, _, infos = self._play_round(action)
        if self._is_waiting():  # a board game pays only at its end, so no reward is dropped here
            observations, rewards, over, _, infos = self._play_round(ipd_env.PASS)
        agent = self._agent
        return (
            observations[agent],
            rewards[agent],
            over[agent],
            False,
            {**infos[agent], "opponent": self._name},
        )

    def action_masks(self) -> NDArray[np.bool_]:
        """The legal actions, for MaskablePPO."""
        mask = np.zeros(len(self.rules.action_names), np.bool_)
        mask[list(self._game.view(self._agent).legal_actions)] = True
        return mask

    def say(self, text: str | None) -> None:
        """Take one of the learner's chat turns. The opponent reads it before its next move."""
        self._game.say(self._agent, text)

    def render(self) -> Any:
        return self._game.render()

    @property
    def _agent(self) -> str:
        return AGENTS[self._seat]

    def _is_waiting(self) -> bool:
        return self.rules._on_board and self._game.view(self._agent).legal_actions == (ipd_env.PASS,)

    def _play_round(self, action: Any) -> tuple[Any, ...]:
        other, reply = AGENTS[1 - self._seat], ipd_env.PASS
        if self._game.agents and (not self.rules._on_board or self._is_waiting()):
            view = self._game.view(other)
            # A step that will be refused must not cost the opponent a call, or change its memory.
            checked_action(action, view.opponent.name, view.round, view.rules)
            reply = unrecorded_move(self._opponent, view)
        *results, infos = self._game.step({self._agent: action, other: reply})
        return *results, self._let_opponent_talk(infos)

    def _let_opponent_talk(self, infos: dict[str, Any]) -> dict[str, Any]:
        if not (self.rules.chat_turns and self._game.agents):
            return infos
        return ipd_env.converse(self._game, {self._agent: None, AGENTS[1 - self._seat]: self._opponent})


def make_gym(
    game: str = "ipd",
    opponent: Players = "random",
    *,
    seat: Seat = 0,
    render_mode: str | None = None,
    **options: Any,
) -> SingleAgentEnv:
    """A Gymnasium environment against one opponent, or against one drawn from a list for each episode.

    `seat` is the learner's: 0, 1 or "random". Other options are those of `ipd_env.make`.
    """
    env = SingleAgentEnv(game, opponent, seat, render_mode, **options)
    spec = gymnasium.spec(f"ipd_env/{env.rules.env_id}")
    env.spec = replace(spec, kwargs={**spec.kwargs, "opponent": opponent, "seat": seat, **options})
    return env
