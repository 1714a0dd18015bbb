"""What every game's environment shares: seeding, chat, rendering and the end of a match."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from ipd_env._envs import rendering
from ipd_env._games.game import Ending
from ipd_env._match.encoder import Encoder
from ipd_env._match.setting import AGENTS, MAX_MESSAGE_LENGTH, Matchup, Message
from ipd_env._match.view import SeatLog, View
from ipd_env._players.policy import checked_action
from ipd_env._rules.rules import Rules
from ipd_env._support.errors import InputError, brief, unknown_name
from ipd_env._support.random import checked_seed, derive, policy_seed

Observations: TypeAlias = dict[str, NDArray[np.float32]]
Infos: TypeAlias = dict[str, dict[str, Any]]
Step: TypeAlias = tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]

RENDER_MODES = ("ansi", "human", "rgb_array")
"""The values that `render_mode` may take, besides None."""
# Libraries that turn infos into tensors need the same keys in every step.
NO_RESULT = {"raw_score": 0.0, "score": 0.0, "outcome": 0}


class GameEnv(ParallelEnv[str, Any, Any], ABC):
    """A two-player PettingZoo parallel environment, made by `ipd_env.make`.

    Each step is one round of moves. Chat takes no steps: it goes through `say`, between them.
    """

    def __init__(self, rules: Rules, render_mode: str | None = None, views: bool = True) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise unknown_name("render_mode", render_mode, RENDER_MODES)
        if not isinstance(views, bool):
            raise InputError(f"views must be true or false, not {brief(views)}")
        self.rules, self._gives_views = rules, views
        self.encoder = Encoder.for_rules(rules)
        self.render_mode = render_mode
        self.metadata = {
            "name": rules.env_id.replace("-", "_"),
            "render_modes": list(RENDER_MODES),
            "render_fps": 4,
            "is_parallelizable": True,
        }
        self.possible_agents = list(AGENTS)
        self.agents = []
        self._observation_spaces = [self.encoder.space() for _ in AGENTS]
        self._action_spaces = [Discrete(count) for count in rules.action_counts]
        self.observation_spaces = dict(zip(AGENTS, self._observation_spaces, strict=True))
        self.action_spaces = dict(zip(AGENTS, self._action_spaces, strict=True))
        self.state_space = Box(-1.0, 1.0, (2 * self.encoder.size,), np.float32)
        self._logs: tuple[SeatLog, ...] = ()
        self._seed: int | None = None
        self._episode = self._key = 0

    def observation_space(self, agent: str) -> Box:
        """The space of the agent's array observations."""
        return self._observation_spaces[_seat(agent)]

    def action_space(self, agent: str) -> "Discrete[np.int64]":
        """The space of the agent's actions. In a game of turns, the last is the pass."""
        return self._action_spaces[_seat(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start a match. Without a seed, the episodes of the last seed go on.

        `options={"matchup": Matchup(...)}` tells the players who they are. Other options are ignored.
        """
        if fixed := self.rules.definition.options & set(options or ()):
            raise InputError(f"{min(fixed)} can't change at a reset: give it to make()")
        if seed is not None or self._seed is None:
            self._seed, self._episode = checked_seed(seed), 0
        else:
            self._episode += 1
        self._key = derive(self._seed, self._episode)
        matchup = (options or {}).get("matchup") or Matchup()
        self._logs = tuple(
            SeatLog(matchup.setting(self.rules.public, seat), policy_seed(self._key, seat)) for seat in (0, 1)
        )
        self.agents = list(AGENTS)
        self._begin()
        self._draw_future()
        return self._observations(), self._infos()

    @abstractmethod
    def step(self, actions: Mapping[str, Any]) -> Step:
        """Play one round."""

    def view(self, agent: str) -> View:
        """The agent's view now, which holds anything said since the last step."""
        if not self._logs:
            raise InputError("the match has not started: call reset() first")
        return self._logs[_seat(agent)].view(done=not self.agents)

    def state(self) -> NDArray[np.float32]:
        """Both seats' observations, end to end, for a centralised critic. It holds no hidden length."""
        return np.concatenate(list(self._observations().values()))

    def fork(self, seed: int | None = None) -> Self:
        """A copy of this position with a future of its own, for planning.

        The noise to come, the rest of a random length and the seats' seeds are drawn anew from `seed`. A
        deep copy shares them all, and so lets a planner see the future.
        """
        self.view(AGENTS[0])  # refuses a match that has not started
        twin = copy.copy(self)
        twin._seed, twin._episode = checked_seed(seed), 0
        twin._key = derive(twin._seed, 0)
        twin._logs = tuple(log.copy(policy_seed(twin._key, log.setting.seat)) for log in self._logs)
        twin.agents = list(self.agents)
        twin._draw_future()
        return twin

    def say(self, agent: str, text: str | None) -> None:
        """Take one of the agent's chat turns. None or empty text passes it in silence."""
        view = self.view(agent)
        if not view.messages_left:
            raise InputError(f"{agent} has no chat turn left now (chat_turns is {self.rules.chat_turns})")
        if not isinstance(text, str | None):
            raise InputError(
                f"{view.me.name} said {brief(text)} in round {view.round + 1}, which is not text"
            )
        if text and len(text) > MAX_MESSAGE_LENGTH:
            raise InputError(
                f"{view.me.name}'s message is over the limit of {MAX_MESSAGE_LENGTH:,} characters"
            )
        for log in self._logs:
            log.turns.append(Message(view.round, view.seat, text or ""))

    def render(self) -> str | NDArray[np.uint8] | None:
        """The match so far: text for "ansi", an image for "rgb_array", or printed for "human"."""
        if self.render_mode is None:
            return None
        view = self.view(AGENTS[0])
        if self.render_mode == "rgb_array":
            from ipd_env._envs.frames import frame  # few programs need Pillow

            return frame(view)
        if self.render_mode == "ansi":
            return rendering.text(view)
        print(rendering.text(view), end="\n\n")
        return None

    @abstractmethod
    def _begin(self) -> None:
        """Set up the game's own state for a new match."""

    @abstractmethod
    def _draw_future(self) -> None:
        """Draw whatever is still to come from `self._key`."""

    @property
    @abstractmethod
    def ended_by(self) -> Ending | None:
        """Why the match ended, or None while it lasts."""

    def _checked(self, actions: Mapping[str, Any]) -> list[int]:
        """Both actions as plain ints, or the error that says what is wrong with this step."""
        if not self.agents:
            state = "is over" if self._logs else "has not started"
            raise InputError(f"the match {state}: call reset() before step()")
        if not isinstance(actions, Mapping) or not actions.keys() >= set(AGENTS):
            raise InputError(f"step() needs an action for player_0 and for player_1, not {brief(actions)}")
        return [
            checked_action(
                actions[agent], log.setting.me.name, len(log.own), self.rules.public, log.setting.seat
            )
            for agent, log in zip(AGENTS, self._logs, strict=True)
        ]

    def _observations(self) -> Observations:
        return {agent: self.encoder.encode(self.view(agent)) for agent in AGENTS}

    def _infos(self) -> Infos:
        infos: Infos = {}
        for agent in AGENTS:
            view = self.view(agent)
            mask = np.zeros(self.rules.action_counts[view.seat], np.int8)
            mask[list(view.legal_actions)] = 1
            infos[agent] = (
                {"view": view, "action_mask": mask}
                if self._gives_views
                else {"action_mask": mask, **NO_RESULT}
            )
        return infos

    def _stepped(self, rewards: tuple[float, float], over: bool) -> Step:
        """A step's result, given the round's own rewards. The end of a match adds the settlement."""
        if over:
            self.agents = []
        infos, by_agent = self._infos(), dict(zip(AGENTS, rewards, strict=True))
        if over:
            scoring = self.rules.scoring
            for agent, log in zip(AGENTS, self._logs, strict=True):
                totals = (log.my_ticks, log.opponent_ticks)
                by_agent[agent] += scoring.closing_reward(self.rules.objective, *totals)
                infos[agent]["raw_score"] = scoring.points(log.my_ticks)
                infos[agent]["score"] = scoring.points(scoring.settle(*totals))
                infos[agent]["outcome"] = scoring.outcome(*totals)
        if self.render_mode == "human":
            self.render()
        return (
            self._observations(),
            by_agent,
            dict.fromkeys(AGENTS, over and not self.rules.truncate),
            dict.fromkeys(AGENTS, over and self.rules.truncate),
            infos,
        )


def _seat(agent: str) -> int:
    if agent not in AGENTS:
        raise unknown_name("agent", agent, AGENTS)
    return AGENTS.index(agent)
