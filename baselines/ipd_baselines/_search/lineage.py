"""One automaton's descent: a mutant takes its parent's place unless it is clearly worse."""

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._search.machines import Automaton, Shape
from ipd_baselines._search.sparring import Sparring

# A mutant is tried in this many matches of chance, then in twice as many, and so on.
_FIRST_TRIAL = 40
# It is dropped as soon as it falls short by this many standard errors.
_DOUBT = 1.0


class Lineage:
    """Simulated annealing. A mutant replays only the matches that met what it changes.

    `rent` is the fitness that each state in use must earn, so that none is kept for nothing.
    """

    def __init__(self, automaton: Automaton, sparring: Sparring, rent: float) -> None:
        self.automaton, self._sparring, self._rent = automaton, sparring, rent
        matches = np.arange(len(sparring.partner))
        self._uses = np.zeros((len(matches), *automaton.successors.shape), np.bool_)
        self._values = sparring.values(automaton, matches, self._uses)
        self._counts = self._uses.sum(axis=0)

    @property
    def fitness(self) -> float:
        return float(self._values.sum()) - self._rent * _states_in(self._counts)

    def mutant(self, shape: Shape, generator: np.random.Generator, parent: Automaton) -> Automaton:
        """`parent` is this lineage's automaton, or a near relative."""
        return shape.mutant(parent, self._counts, generator)

    def step(self, shape: Shape, temperature: float, generator: np.random.Generator) -> None:
        mutant = self.mutant(shape, generator, self.automaton)
        changed = mutant.successors != self.automaton.successors
        changed[mutant.moves != self.automaton.moves] = True
        edges = np.flatnonzero(changed & (self._counts > 0))
        matches = np.flatnonzero(self._uses.reshape(len(self._uses), -1)[:, edges].any(axis=1))
        allowed_loss = temperature * generator.exponential()
        if not len(matches) or not self._may_gain(mutant, matches, -allowed_loss - self._rent):
            return
        before = self._uses[matches]
        self._uses[matches] = False
        values = self._sparring.values(mutant, matches, self._uses)
        counts = self._counts - before.sum(axis=0) + self._uses[matches].sum(axis=0)
        rent = self._rent * (_states_in(counts) - _states_in(self._counts))
        if (values - self._values[matches]).sum() - rent >= -allowed_loss:
            self.automaton, self._values[matches], self._counts = mutant, values, counts
        else:
            self._uses[matches] = before

    def _may_gain(self, mutant: Automaton, matches: NDArray[np.intp], needed: float) -> bool:
        """A race, which most mutants lose within a small share of their matches."""
        gains, done, size = np.empty(len(matches)), 0, _FIRST_TRIAL
        certain = int(np.searchsorted(matches, self._sparring.certain))
        lucky = len(matches) - certain
        while size < lucky:
            trial = matches[done : certain + size]
            gains[done : certain + size] = self._sparring.values(mutant, trial) - self._values[trial]
            done, sample = certain + size, gains[certain : certain + size]
            error = sample.std() * np.sqrt(lucky * (lucky - size) / size)
            if gains[:certain].sum() + lucky * sample.mean() + _DOUBT * error < needed:
                return False
            size *= 2
        return True


def _states_in(counts: NDArray[np.int64]) -> int:
    return int(counts.any(axis=(1, 2)).sum())
