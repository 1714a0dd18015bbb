"""A table of values as a network that gives those values, so that it saves and plays as any agent does."""

import numpy as np

from ipd_baselines._rl.card import LAST_ROUND, AgentCard
from ipd_baselines._rl.network import Array, DenseNetwork
from ipd_env import MatrixGame

_Layer = tuple[Array, Array]
# Features of a game of turns that are closer than 1 / _SHARPNESS are taken to be alike.
_SHARPNESS = 2.0**24


def lookup_network(states: Array, values: Array, card: AgentCard) -> DenseNetwork:
    """Gives `values[i]` where an observation starts with `states[i]`, and zeros for any other."""
    if card.observation == LAST_ROUND:
        hidden, weights = [], np.zeros((card.inputs, card.outputs))
        weights[states.argmax(axis=1)] = values
    elif isinstance(card.game, MatrixGame):
        hidden, weights = [_matching_bits(states, card.inputs)], values
    else:
        hidden, weights = _matching_numbers(states), values
    layers = [*hidden, (weights, np.zeros(card.outputs))]
    return DenseNetwork(tuple((w.astype(np.float32), b.astype(np.float32)) for w, b in layers), "relu")


def _matching_bits(states: Array, inputs: int) -> _Layer:
    """A unit for each state: 1 less the number of entries that differ. Later inputs have no weight."""
    return np.pad(2 * states.T - 1, ((0, inputs - states.shape[1]), (0, 0))), 1 - states.sum(axis=1)


def _matching_numbers(states: Array) -> list[_Layer]:
    """First how far each feature is above and below each of its values, and then a unit for each state."""
    inputs = states.shape[1]
    pairs = [(feature, level) for feature in range(inputs) for level in np.unique(states[:, feature])]
    features, levels = np.array([pair[0] for pair in pairs], np.intp), np.array([pair[1] for pair in pairs])
    reads = np.eye(inputs)[:, features]
    distances = np.hstack([reads, -reads]), np.concatenate([-levels, levels])
    has_level = (states[:, features] == levels).T
    return [distances, (-_SHARPNESS * np.vstack([has_level, has_level]), np.ones(len(states)))]
