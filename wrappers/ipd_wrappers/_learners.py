"""Learners in many matches at once, one to a slot. Both vector adapters stand on this."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ipd_env import PASS, InputError, Rules, VectorGame, make_players
from ipd_env.authoring import Players, derive
from ipd_env.hosting import MAX_ENVS
from ipd_env.support import checked_count
from ipd_wrappers._lineup import SELF, Lineup, Seat, early_forfeit, is_self_play
from ipd_wrappers._opponents import Opponents
from ipd_wrappers._spaces import marked

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

_RESULTS = ("raw_score", "score", "outcome")


class Step(NamedTuple):
    observations: Observations
    rewards: NDArray[np.float64]
    over: Flags
    # Of the matches that ended in this step. It is empty if none did.
    results: dict[str, NDArray[Any]]


class Learners(ABC):
    """A slot whose match is over rests, with no reward and its action ignored, until it is restarted."""

    def __init__(self, game: VectorGame, size: int) -> None:
        self.game, self.size = game, size
        self.observation_space = game.single_observation_space
        self.action_space = marked(game.single_action_space, game.rules)
        self.seats = np.zeros(size, np.intp)
        self.opponents = np.full(size, SELF, object)
        self.resting = np.ones(size, np.bool_)

    @abstractmethod
    def reset(self, seed: int | None) -> Observations: ...

    @abstractmethod
    def restart(self, slots: Flags) -> Observations:
        """Start the next episode in these resting slots, and give their observations."""

    @abstractmethod
    def masks(self) -> NDArray[np.int8]: ...

    @abstractmethod
    def _step(self, actions: NDArray[Any]) -> Step: ...

    def step(self, actions: ArrayLike) -> Step:
        moves = np.asarray(actions)
        if moves.shape != (self.size,):
            raise InputError(f"actions must have the shape ({self.size},), not {moves.shape}")
        if moves.dtype.kind not in "iub":
            raise InputError(f"actions must be integers, not {moves.dtype}")
        return self._step(moves)

    def _ended(self, step: Step) -> Step:
        """The step without what the resting slots made of it."""
        over = step.over & ~self.resting
        rewards = np.where(self.resting, 0.0, step.rewards)
        self.resting = self.resting | over
        return Step(step.observations, rewards, over, step.results if over.any() else {})


class SelfPlay(Learners):
    """Slots 2i and 2i + 1 are the seats of match i. In tic-tac-toe the waiting slot's action is ignored."""

    def __init__(self, rules: Rules, size: int) -> None:
        if checked_count("num_envs", size, MAX_ENVS) % 2:
            raise InputError(
                f"self-play fills two environments a match, so num_envs must be even, not {size}"
            )
        super().__init__(VectorGame(rules, size // 2), size)
        self.seats[1::2] = 1

    def reset(self, seed: int | None) -> Observations:
        self.resting[:] = False
        return _by_slot(self.game.reset(seed)[0])

    def restart(self, slots: Flags) -> Observations:
        self.resting[slots] = False
        return _by_slot(self.game._begin_next(np.flatnonzero(slots[::2])))

    def masks(self) -> NDArray[np.int8]:
        return _by_slot(self.game._masks())

    def _step(self, actions: NDArray[Any]) -> Step:
        actions = np.where(self.resting, 0, actions)
        if self.game.rules._on_board:
            actions = np.where(self.masks()[:, PASS], PASS, actions)
        observations, rewards, over, infos = self.game._advance(actions.reshape(-1, 2))
        results = {name: _by_slot(infos[name]) for name in _RESULTS if name in infos}
        return self._ended(Step(_by_slot(observations), _by_slot(rewards), over.repeat(2), results))


class AgainstOpponents(Learners):
    """Slot i plays the same episodes as a single Gymnasium environment reset with `seed + i`."""

    def __init__(self, rules: Rules, size: int, lineup: Lineup) -> None:
        super().__init__(VectorGame(rules, size), size)
        self._lineup = lineup
        self._others = Opponents(self.game, lineup)
        self._names = np.array([name for name, _ in lineup.pairings], object)
        self._seats = np.array([seat for _, seat in lineup.pairings], np.intp)
        self._slots = np.arange(size)

    def reset(self, seed: int | None) -> Observations:
        return self._seat_players(self._slots, self.game.reset(seed)[0])

    def restart(self, slots: Flags) -> Observations:
        rows = np.flatnonzero(slots)
        return self._seat_players(rows, self.game._begin_next(rows))

    def masks(self) -> NDArray[np.int8]:
        return self.game._masks()[self._slots, self.seats]

    def _step(self, actions: NDArray[Any]) -> Step:
        step = self._ended(self._play_round(actions, ~self.resting))
        if not self.game.rules._on_board:
            return step
        reply = self._ended(self._play_round(PASS, ~self.resting))
        results = {
            name: np.where(step.over, step.results.get(name, 0), reply.results.get(name, 0))
            for name in step.results or reply.results
        }
        observations = np.where(step.over[:, None], step.observations, reply.observations)
        return Step(observations, step.rewards + reply.rewards, step.over | reply.over, results)

    def _seat_players(self, rows: Rows, observations: Observations) -> Observations:
        assert self.game._seeds is not None
        pairing = self._lineup.draw(derive(self.game._seeds[rows], self.game._episodes[rows] - 1))
        self._others.pairing[rows], self.resting[rows] = pairing, False
        self.seats[rows], self.opponents[rows] = self._seats[pairing], self._names[pairing]
        if self.game.rules._on_board and self.seats[rows].any():
            return self._play_openings(rows[self.seats[rows] == 1])[rows]
        return observations[np.arange(len(rows)), self.seats[rows]]

    def _play_openings(self, rows: Rows) -> Observations:
        """Let the opponents open these boards."""
        opening = np.isin(self._slots, rows)
        with self.game._matches.moving_only(opening):
            forfeits = self._play_round(PASS, opening).over & opening
        if forfeits.any():
            raise early_forfeit(self.opponents[forfeits][0])
        return self.game._observe()[self._slots, self.seats]

    def _play_round(self, actions: NDArray[Any] | int, playing: Flags) -> Step:
        """One round. Opponents are asked only where `playing` holds, and elsewhere the result is nonsense."""
        mine = (self._slots, self.seats)
        moves = self._others.moves(playing)
        moves[mine] = actions * playing
        observations, rewards, over, infos = self.game._advance(moves)
        results = {name: infos[name][mine] for name in _RESULTS if name in infos}
        return Step(observations[mine], rewards[mine], over, results)


def make_learners(rules: Rules, size: int, opponent: Players, seat: Seat) -> Learners:
    if is_self_play(opponent):
        return SelfPlay(rules, size)
    return AgainstOpponents(rules, size, Lineup(rules, make_players(opponent), seat))


def _by_slot(by_seat: NDArray[Any]) -> NDArray[Any]:
    return by_seat.reshape(-1, *by_seat.shape[2:])
