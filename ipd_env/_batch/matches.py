"""The state of many matches, and a round of all of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_env._games import tictactoe
from ipd_env._match.batch_view import NO_MOVE, BatchView
from ipd_env._rules.rules import Rules
from ipd_env._support.errors import InputError, brief
from ipd_env._support.random import noise_hits, noise_key, policy_seed


class MatchBatch:
    """Arrays are [seat, match] or [match]. A finished match that steps on holds nonsense."""

    def __init__(self, rules: Rules, size: int) -> None:
        self.rules = rules
        self.round = np.zeros(size, np.int64)
        self.ticks = np.zeros((2, size), rules._scoring.dtype)
        self.executed = np.zeros((2, size), np.int8)
        self.intended = np.zeros((2, size), np.int8)
        self._marks = np.zeros((2, size), np.int64)
        self._length = np.zeros(size, np.int64)
        self._noise_key = np.zeros(size, np.uint64)
        self._policy_seed = np.zeros((2, size), np.uint64)
        self._payoffs = np.array(rules._scoring.payoffs, rules._scoring.dtype).ravel()
        self._struck = np.array(rules._struck, np.int8)

    def begin(self, rows: slice | NDArray[np.intp], keys: NDArray[np.uint64]) -> None:
        """Start the episodes with these keys in these rows."""
        self.round[rows] = self.ticks[:, rows] = self._marks[:, rows] = 0
        self.executed[:, rows] = self.intended[:, rows] = NO_MOVE
        self._length[rows] = self.rules.horizon._draw(keys)
        self._noise_key[rows] = noise_key(keys)
        self._policy_seed[:, rows] = policy_seed(keys, 0), policy_seed(keys, 1)

    def views(self, seat: int) -> BatchView:
        last = (self.executed[seat], self.executed[1 - seat], self.intended[seat])
        seeds = self._policy_seed[seat]
        return BatchView(
            self.rules.public, seat, slice(None), self.round, seeds, *last, self.ticks, self._marks
        )

    def step(self, intended: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Play a round. Gives each seat's gain in ticks, and which matches are over."""
        self._check(intended)
        self.intended = intended.astype(np.int8, order="C")
        self.executed = self._with_noise(self.intended)
        if self.rules._on_board:
            gains, over = self._take_turns()
        else:
            outcomes = self.executed * np.int8(len(self.rules.payoffs)) + self.executed[::-1]
            gains, over = self._payoffs.take(outcomes), self.round >= self._length - 1
        self.ticks += gains
        self.round += 1
        return gains, over

    @contextmanager
    def moving_only(self, moving: NDArray[np.bool_]) -> Iterator[None]:
        """A batch steps as a whole, so afterwards the other matches are put back as they were."""
        before = [array.copy() for array in self._changed_by_a_step()]
        yield
        for array, held in zip(self._changed_by_a_step(), before, strict=True):
            np.copyto(array, held, where=~moving)

    def _changed_by_a_step(self) -> tuple[NDArray[Any], ...]:
        return self.round, self.ticks, self.executed, self.intended, self._marks

    def _check(self, intended: NDArray[Any]) -> None:
        count = len(self.rules.payoffs)
        if intended.dtype.kind not in "iub":
            raise InputError(f"actions must be integers, not {intended.dtype}")
        if intended.min() < 0 or intended.max() >= count:
            seat, row = np.argwhere((intended < 0) | (intended >= count))[0]
            raise InputError(
                f"player_{seat} played {brief(intended[seat, row].item())} in round {self.round[row] + 1} "
                f"of environment {row}, but actions go from 0 to {count - 1}"
            )

    def _with_noise(self, intended: NDArray[np.int8]) -> NDArray[np.int8]:
        if not self.rules.noise:
            return intended.copy()
        hits = noise_hits(self._noise_key, self.round, self.rules._noise_threshold)
        return np.where(hits, self._struck.take(intended), intended)

    def _take_turns(self) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        mover, rows = self.round % 2, np.arange(len(self.round))
        moves = self.executed.astype(np.int64)
        self._marks[mover, rows], score, over = tictactoe.take_turn(
            self._marks[mover, rows], self._marks[1 - mover, rows], moves[mover, rows], moves[1 - mover, rows]
        )
        first = score * (1 - 2 * mover)
        return np.stack([first, -first]), over
