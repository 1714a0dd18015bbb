"""An Axelrod player's states, found by asking the player itself, and played with Axelrod's own draws."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._bridges.axelrod_runs import AxelrodRun, library
from ipd_baselines._bridges.axelrod_sight import Sight, sight_of
from ipd_baselines._tabular import merged_states
from ipd_env import BatchView, StateTable

MAX_STATES = 1_024
# In each match of the check: how often the opponent defects, and how often noise flips the player's move.
_TRIALS = ((0.03, 0.0), (0.2, 0.1), (0.5, 0.5), (0.9, 0.1))
_TRIAL_ROUNDS = 100
_DRAWS_AT_A_TIME = 128


@dataclass(frozen=True, eq=False)
class Automaton:
    cooperation: NDArray[np.float64]  # [state]: the chance
    successors: NDArray[np.intp]  # [state, own move, opponent's move]

    @cached_property
    def draws(self) -> NDArray[np.bool_]:
        """[state]. Axelrod takes no number from its generator for a sure move."""
        return np.asarray((self.cooperation != 0) & (self.cooperation != 1))

    @cached_property
    def table(self) -> StateTable:
        ones = np.ones((len(self.cooperation), 1))
        if not self.draws.any():
            return StateTable(ones, ones - self.cooperation[:, None], self.successors[:, None])
        cuts = np.column_stack([self.cooperation.clip(0, 1), ones])
        return StateTable(cuts, ones * [0, 1], self.successors[:, None].repeat(2, axis=1))


def automaton_of(new_player: Callable[[], Any]) -> Automaton | None:
    """None unless the player is finite and the result plays as it does. The original then plays instead."""
    try:
        sight = sight_of(new_player())
        found = None if sight is None else _explore(new_player, sight)
        return found if found and _plays_alike(found, new_player) else None
    except Exception:  # parameters can break a player in any way, which a real match reports in its round
        return None


class _ChanceNoter:
    """Takes the place of a player's generator."""

    chance: float | None = None

    def random_choice(self, p: float = 0.5) -> Any:
        self.chance = float(p)
        return library().Action.C


def _explore(new_player: Callable[[], Any], sight: Sight) -> Automaton | None:
    numbers: dict[Hashable, int] = {}
    histories: list[tuple[bytes, bytes]] = []
    cooperation: list[float] = []

    def number(own: bytes, other: bytes) -> int:
        player = new_player()
        player._random = noter = _ChanceNoter()
        run = AxelrodRun(player)
        move = run.choose(0)
        for round in range(len(own)):
            run.observe(own[round], other[round], move)
            noter.chance = None
            move = run.choose(round + 1)
        chance = 1.0 - move if noter.chance is None else noter.chance
        state = chance, sight.state(player, own, other)
        if state not in numbers:
            numbers[state] = len(histories)
            histories.append((own, other))
            cooperation.append(chance)
        return numbers[state]

    number(b"", b"")
    moves, successors = (b"\0", b"\1"), []
    for own, other in histories:
        successors.append([[number(own + move, other + reply) for reply in moves] for move in moves])
        if len(histories) > MAX_STATES:
            return None
    return Automaton(*merged_states(np.array(cooperation), np.array(successors)))


def _plays_alike(automaton: Automaton, new_player: Callable[[], Any]) -> bool:
    """Guards against a version of the library whose players see more than `Sight` says."""
    for seed, chances in enumerate(_TRIALS):
        player, state, draws = new_player(), 0, np.random.RandomState(seed)
        player.set_seed(seed)
        run, luck = AxelrodRun(player), np.random.RandomState(len(_TRIALS) + seed).rand(_TRIAL_ROUNDS, 2)
        for round, (reply, flip) in enumerate((luck < chances).astype(int).tolist()):
            move = int((draws.rand() if automaton.draws[state] else 0.5) >= automaton.cooperation[state])
            if move != run.choose(round):
                return False
            run.observe(move ^ flip, reply, move)
            state = automaton.successors[state, move ^ flip, reply]
    return True


class AutomatonActor:
    """Plays many matches at once, with the very numbers that the original would draw in each."""

    def __init__(self, automaton: Automaton, size: int) -> None:
        self._automaton, self._rows = automaton, np.arange(size)
        self._state, self._drawn = np.zeros((2, size), np.intp)
        self._numbers = np.empty((size, _DRAWS_AT_A_TIME))
        # Making a generator costs far more than seeding one, so only a long match gets its own.
        self._shared = np.random.RandomState(0)
        self._generators: dict[int, np.random.RandomState] = {}

    def act(self, views: BatchView) -> NDArray[np.int8]:
        automaton, rows, begun = self._automaton, self._rows[views.rows], views.round > 0
        state = automaton.successors[self._state[rows], views.my_last, views.opponent_last] * begun
        self._state[rows] = state
        self._drawn[rows] *= begun
        numbers, drawing = np.full(len(rows), 0.5), automaton.draws[state]
        numbers[drawing] = self._draw(rows[drawing], views.seed[drawing])
        return (numbers >= automaton.cooperation[state]).astype(np.int8)

    def _draw(self, rows: NDArray[np.intp], seeds: NDArray[np.uint64]) -> NDArray[np.float64]:
        places = self._drawn[rows] % _DRAWS_AT_A_TIME
        for row, seed in zip(rows[places == 0].tolist(), seeds[places == 0].tolist(), strict=True):
            self._numbers[row] = self._generator(row, seed % 2**32).rand(_DRAWS_AT_A_TIME)
        self._drawn[rows] += 1
        return self._numbers[rows, places]

    def _generator(self, row: int, seed: int) -> np.random.RandomState:
        if not self._drawn[row]:
            self._shared.seed(seed)
            return self._shared
        if self._drawn[row] == _DRAWS_AT_A_TIME:
            self._generators[row] = np.random.RandomState(seed)
            self._generators[row].rand(_DRAWS_AT_A_TIME)
        return self._generators[row]
