"""What is evolved: finite-state machines and lookup tables, and their mutations."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._tabular import merged_states
from ipd_env import InputError, StateTable

# States times pairs of moves. The search notes which of these each match uses.
MAX_TRANSITIONS = 16_384


class Automaton(NamedTuple):
    """It starts in state 0, and plays its state's move. The next state follows from the executed moves."""

    moves: NDArray[np.int32]  # [state]
    successors: NDArray[np.int32]  # [state, own move, opponent's move]

    def copy(self) -> "Automaton":
        return Automaton(self.moves.copy(), self.successors.copy())

    def smallest(self) -> "Automaton":
        moves, successors = merged_states(self.moves, self.successors)
        return Automaton(moves, successors.astype(np.int32))

    def table(self) -> StateTable:
        return StateTable(np.ones((len(self.moves), 1)), self.moves[:, None], self.successors[:, None])


class Shape(Protocol):
    """A family of automata."""

    @property
    def states(self) -> int: ...

    def random(self, generator: np.random.Generator) -> Automaton: ...

    def mutant(self, parent: Automaton, uses: NDArray[np.int64], generator: np.random.Generator) -> Automaton:
        """`uses` is [state, own move, opponent's move]: in how many matches the parent met that."""


@dataclass(frozen=True)
class Machines:
    """Every automaton of this many states."""

    states: int
    moves: int
    replies: int

    def __post_init__(self) -> None:
        _check_size(self.states, self.moves * self.replies)

    def random(self, generator: np.random.Generator) -> Automaton:
        """It uses two states at first, and mutations bring in more as they pay."""
        shape = self.states, self.moves, self.replies
        return Automaton(
            generator.integers(self.moves, size=self.states, dtype=np.int32),
            generator.integers(min(2, self.states), size=shape, dtype=np.int32),
        )

    def mutant(self, parent: Automaton, uses: NDArray[np.int64], generator: np.random.Generator) -> Automaton:
        child, visits = parent.copy(), uses.sum(axis=(1, 2))
        edge, way = _pick(np.flatnonzero(uses), generator), generator.random()
        transitions, unused = child.successors.reshape(-1), np.flatnonzero(visits == 0)
        if way < 0.1:
            self._change_move(child, _pick(np.flatnonzero(visits), generator), generator)
        elif way < 0.35 and len(unused):
            # A changed copy of a state makes an exception to it, and leaves its other uses as they are.
            spare, original = unused[0], transitions[edge]
            child.moves[spare], child.successors[spare] = parent.moves[original], parent.successors[original]
            transitions[edge] = spare
            if generator.random() < 0.5:
                self._change_move(child, spare, generator)
            if generator.random() < 0.75:
                reply = generator.integers(self.replies)
                child.successors[spare, child.moves[spare], reply] = _pick(
                    np.append(np.flatnonzero(visits), spare), generator
                )
        elif way > 0.95:
            # Dropping a state frees it for a better use.
            dropped, heir = (_pick(np.flatnonzero(visits), generator) for _ in range(2))
            transitions[transitions == dropped] = heir
        else:
            transitions[edge] = _pick(np.flatnonzero(visits), generator)
        return child

    def _change_move(self, child: Automaton, state: int, generator: np.random.Generator) -> None:
        """The state goes on after its new move as it did after its old one."""
        old = child.moves[state]
        child.moves[state] = new = _another(old, self.moves, generator)
        if generator.random() < 0.5:
            child.successors[state, [old, new]] = child.successors[state, [new, old]]


class LookupTables:
    """A move for each sight of the last `depth` rounds and the opponent's first `opening` moves."""

    def __init__(self, depth: int, opening: int, moves: int, replies: int) -> None:
        self._moves = moves
        sights: list[tuple[tuple[tuple[int, int], ...], tuple[int, ...]]] = [((), ())]
        numbers, successors = {sights[0]: 0}, []
        for recent, first in sights:
            for own, other in np.ndindex(moves, replies):
                sight = (*recent, (own, other))[-depth:], (*first, other)[:opening]
                if sight not in numbers:
                    numbers[sight] = len(sights)
                    sights.append(sight)
                successors.append(numbers[sight])
            _check_size(len(sights), moves * replies)
        self._successors = np.array(successors, np.int32).reshape(-1, moves, replies)
        self.states = len(sights)

    def random(self, generator: np.random.Generator) -> Automaton:
        moves = generator.integers(self._moves, size=len(self._successors), dtype=np.int32)
        return Automaton(moves, self._successors)

    def mutant(self, parent: Automaton, uses: NDArray[np.int64], generator: np.random.Generator) -> Automaton:
        moves, state = parent.moves.copy(), _pick(np.flatnonzero(uses.any(axis=(1, 2))), generator)
        while True:
            moves[state] = _another(moves[state], self._moves, generator)
            if generator.random() < 0.6:
                return Automaton(moves, parent.successors)
            # A new move often pays only with a new way to go on from it.
            state = _pick(parent.successors[state, moves[state]], generator)


def _pick(choices: NDArray[np.integer], generator: np.random.Generator) -> int:
    return int(choices[generator.integers(len(choices))])


def _another(move: int, moves: int, generator: np.random.Generator) -> int:
    return int(move + generator.integers(1, max(moves, 2))) % moves


def _check_size(states: int, outcomes: int) -> None:
    if states * outcomes > MAX_TRANSITIONS:
        raise InputError(
            f"in this game the search takes at most {MAX_TRANSITIONS // outcomes:,} states, or entries of a "
            "lookup table: lower states, or depth and opening"
        )
