"""Learners in many matches at once, one to a slot. Both vector adapters stand on this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ipd_env import InputError, Rules, VectorGame, make_players
from ipd_env.authoring import Players
from ipd_env.hosting import MAX_ENVS
from ipd_env.support import checked_count
from ipd_wrappers._lineup import SELF, Lineup, Seat, early_forfeit, is_self_play
from ipd_wrappers._opponents import Opponents
from ipd_wrappers._spaces import action_space, surplus_action

Observations = NDArray[np.float32]
Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

_RESULTS = ("raw_score", "score", "outcome")


class Step(NamedTuple):
    """What one step of `Learners` gives, by slot.

    Attributes:
        observations: What each learner sees next.
        rewards: Each learner's reward.
        over: Whether its match ended in this step.
        results: `raw_score`, `score` and `outcome`, to be read where `over` holds. It is empty if no match
            ended.
    """

    observations: Observations
    rewards: NDArray[np.float64]
    over: Flags
    # Of the matches that ended in this step. It is empty if none did.
    results: dict[str, NDArray[Any]]


class Learners(ABC):
    """Learners in many matches that are stepped at once. Each has a slot, which is its index in the arrays.

    A slot whose match is over rests, with no reward and its action ignored, until it is restarted.
    """

    def __init__(self, game: VectorGame, size: int, seats: Sequence[int]) -> None:
        self.game, self.size = game, size
        self.observation_space = game.single_observation_space
        self.action_space = action_space(game.rules, seats)
        self._has_surplus = len({game.rules.action_counts[seat] for seat in seats}) > 1
        # At a table, what is legal depends on the seat alone.
        is_own = np.arange(self.action_space.n) < np.array(game.rules.action_counts)[:, None]
        self._seat_masks = is_own.astype(np.int8) if game.rules.table else None
        self.seats = np.zeros(size, np.intp)
        self.opponents = np.full(size, SELF, object)
        self.resting = np.ones(size, np.bool_)

    @abstractmethod
    def reset(self, seed: int | None) -> Observations:
        """Start a match in every slot, and give the observations."""

    @abstractmethod
    def restart(self, slots: Flags) -> Observations:
        """Start the next episode in these resting slots, and give their observations."""

    def masks(self) -> NDArray[np.int8]:
        """[slot, action]: 1 where the action is legal."""
        if self._seat_masks is None:
            return self._turn_masks()
        return self._seat_masks.take(self.seats, axis=0)

    @abstractmethod
    def _turn_masks(self) -> NDArray[np.int8]: ...

    @abstractmethod
    def _step(self, actions: NDArray[Any]) -> Step: ...

    def step(self, actions: ArrayLike) -> Step:
        """Play an array of integer actions, one for each slot."""
        moves = np.asarray(actions)
        if moves.shape != (self.size,):
            raise InputError(f"actions must have the shape ({self.size},), not {moves.shape}")
        if moves.dtype.kind not in "iub":
            raise InputError(f"actions must be integers, not {moves.dtype}")
        if self._has_surplus:
            counts = np.array(self.game.rules.action_counts)[self.seats]
            for slot in np.flatnonzero((moves >= counts) & ~self.resting)[:1]:
                raise surplus_action(self.game.rules, self.seats[slot], moves[slot])
        return self._step(moves)

    def _ended(self, step: Step) -> Step:
        """The step without what the resting slots made of it."""
        if not (step.results or self.resting.any()):
            return step
        over = step.over & ~self.resting
        rewards = np.where(self.resting, 0.0, step.rewards)
        self.resting = self.resting | over
        return Step(step.observations, rewards, over, step.results if over.any() else {})


class SelfPlay(Learners):
    """Learners in both seats of every match.

    Slots 2i and 2i + 1 are the seats of match i. A slot's action is ignored while it waits its turn.
    """

    def __init__(self, rules: Rules, size: int) -> None:
        if checked_count("num_envs", size, MAX_ENVS) % 2:
            raise InputError(
                f"self-play fills two environments a match, so num_envs must be even, not {size}"
            )
        super().__init__(VectorGame(rules, size // 2), size, (0, 1))
        self.seats[1::2] = 1

    def reset(self, seed: int | None) -> Observations:
        """Start every match, and give both seats' observations by slot."""
        self.resting[:] = False
        return _by_slot(self.game.reset(seed)[0])

    def restart(self, slots: Flags) -> Observations:
        """Start the next episode in these resting slots, which come in pairs, and give their observations."""
        self.resting[slots] = False
        return _by_slot(self.game.reset_rows(slots[::2]))

    def _turn_masks(self) -> NDArray[np.int8]:
        return _by_slot(self.game.action_masks())

    def _step(self, actions: NDArray[Any]) -> Step:
        actions = np.where(self.resting, 0, actions)
        if turns := self.game.rules.turns:
            actions = np.where(self.masks()[:, turns.pass_action], turns.pass_action, actions)
        observations, rewards, over, infos = self.game.advance(actions.reshape(-1, 2))
        results = {name: _by_slot(infos[name]) for name in _RESULTS if name in infos}
        return self._ended(Step(_by_slot(observations), _by_slot(rewards), over.repeat(2), results))


class AgainstOpponents(Learners):
    """Learners that each meet an opponent from a `Lineup`, drawn anew for every episode.

    Slot i plays the same episodes as a single Gymnasium environment reset with `seed + i`.

    In a game of turns, a step is the learner's move and all the opponent's until the learner's next. If the
    opponent ends a match before the learner's first move, the learner's one step passes and collects.
    """

    def __init__(self, rules: Rules, size: int, lineup: Lineup) -> None:
        super().__init__(VectorGame(rules, size), size, lineup.seats)
        self._lineup = lineup
        self._others = Opponents(self.game, lineup)
        self._names = np.array([name for name, _ in lineup.pairings], object)
        self._seats = np.array([seat for _, seat in lineup.pairings], np.intp)
        self._slots = np.arange(size)
        self._pass = rules.turns.pass_action if rules.turns else None
        self._ended_early = np.zeros(size, np.bool_)
        self._early_rewards = np.zeros(size)

    def reset(self, seed: int | None) -> Observations:
        """Start a match in every slot, and give what each learner sees at its first move."""
        return self._seat_players(self._slots, self.game.reset(seed)[0])

    def restart(self, slots: Flags) -> Observations:
        """Start the next episode in these resting slots, with a new draw, and give their observations."""
        rows = np.flatnonzero(slots)
        return self._seat_players(rows, self.game.reset_rows(rows))

    def _turn_masks(self) -> NDArray[np.int8]:
        masks = self.game.action_masks()[self._slots, self.seats]
        masks[self._ended_early, self._pass] = 1
        return masks

    def _step(self, actions: NDArray[Any]) -> Step:
        if self._pass is None:
            return self._ended(self._play_round(actions, ~self.resting))
        step = self._ended(self._play_round(actions, ~(self.resting | self._ended_early)))
        np.copyto(step.rewards, self._early_rewards, where=self._ended_early & step.over)
        while (waiting := self._waiting() & ~self.resting).any():
            # Holding the other matches still takes time, and those that are over don't need it.
            only = None if (waiting | self.resting).all() else waiting
            step = _joined(step, self._ended(self._play_round(self._pass, waiting, only)))
        return step

    def _waiting(self) -> Flags:
        return np.asarray(self.game.views(0).waiting == (self.seats == 0))

    def _seat_players(self, rows: Rows, observations: Observations) -> Observations:
        pairing = self._lineup.draw(self.game.episode_keys(rows))
        self._others.pairing[rows], self.resting[rows], self._ended_early[rows] = pairing, False, False
        self.seats[rows], self.opponents[rows] = self._seats[pairing], self._names[pairing]
        if self._pass is not None and self.seats[rows].any():
            return self._play_openings(rows[self.seats[rows] == 1], self._pass)[rows]
        return observations[np.arange(len(rows)), self.seats[rows]]

    def _play_openings(self, rows: Rows, passing: int) -> Observations:
        """Let the opponents, who have seat 0, play these matches up to the learner's first turn."""
        opening = np.zeros(self.size, np.bool_)
        opening[rows] = True
        while opening.any():
            moves, views = self._others.moves(opening), self.game.views(0)
            moves[:, 1] = passing
            for row in np.flatnonzero(opening & (views.action_mask[self._slots, moves[:, 0]] == 0))[:1]:
                raise early_forfeit(self.opponents[row], views.round[row], moves[row, 0] == passing)
            observations, rewards, over, _ = self.game.advance(moves, opening)
            self._ended_early |= over
            self._early_rewards[over] = rewards[over, 1]
            opening &= self._waiting() & ~over
        return observations[self._slots, self.seats]

    def _play_round(self, actions: NDArray[Any] | int, playing: Flags, only: Flags | None = None) -> Step:
        """One round. Opponents are asked only where `playing` holds."""
        mine = (self._slots, self.seats)
        moves = self._others.moves(playing)
        moves[mine] = actions * playing
        observations, rewards, over, infos = self.game.advance(moves, only)
        results = {name: infos[name][mine] for name in _RESULTS if name in infos}
        return Step(observations[mine], rewards[mine], over, results)


def _joined(step: Step, later: Step) -> Step:
    results = {
        name: np.where(step.over, step.results.get(name, 0), later.results.get(name, 0))
        for name in step.results or later.results
    }
    observations = np.where(step.over[:, None], step.observations, later.observations)
    return Step(observations, step.rewards + later.rewards, step.over | later.over, results)


def make_learners(rules: Rules, size: int, opponent: Players, seat: Seat) -> Learners:
    if is_self_play(opponent):
        return SelfPlay(rules, size)
    return AgainstOpponents(rules, size, Lineup(rules, make_players(opponent), seat))


def _by_slot(by_seat: NDArray[Any]) -> NDArray[Any]:
    return by_seat.reshape(-1, *by_seat.shape[2:])
