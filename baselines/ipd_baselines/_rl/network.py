"""What a trained agent computes. Standard networks run in NumPy, so playing them needs no torch."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ipd_env import InputError

Array: TypeAlias = NDArray[Any]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}


class Network(Protocol):
    @property
    def state_size(self) -> int:
        """How many numbers it carries from one move to the next."""

    @property
    def parameters(self) -> Iterable[Array]: ...

    def forward(self, observations: Array, state: Array) -> tuple[Array, Array]:
        """A logit or value for each [match, action], and the next state. A match starts with zeros."""


@dataclass(frozen=True, eq=False)
class DenseNetwork:
    """Layers of (weights[input, output], biases), with the activation between them."""

    layers: tuple[tuple[Array, Array], ...]
    activation: str
    state_size: ClassVar[int] = 0

    @property
    def parameters(self) -> Iterable[Array]:
        return (array for layer in self.layers for array in layer)

    def forward(self, observations: Array, state: Array) -> tuple[Array, Array]:
        # In single precision, rounding that varies with the batch's size would now and then change a move.
        values = observations.astype(np.float64)
        for weights, biases in self.layers[:-1]:
            values = ACTIVATIONS[self.activation](values @ weights + biases)
        weights, biases = self.layers[-1]
        return values @ weights + biases, state


@dataclass(frozen=True, eq=False)
class Normalization:
    """The statistics that VecNormalize gathered, frozen."""

    mean: Array
    deviation: Array
    clip: Array

    def apply(self, observations: Array) -> Array:
        scaled = (observations - self.mean) / self.deviation
        return np.asarray(np.clip(scaled, -self.clip, self.clip), np.float32)


@dataclass(frozen=True, eq=False)
class NormalizedNetwork:
    inner: Network
    normalization: Normalization

    def __post_init__(self) -> None:
        statistics = self.normalization
        if not ((statistics.deviation > 0).all() and statistics.clip.shape == () and statistics.clip > 0):
            raise InputError("its normalisation's deviations and clipping limit must be above 0")

    @property
    def state_size(self) -> int:
        return self.inner.state_size

    @property
    def parameters(self) -> Iterable[Array]:
        statistics = self.normalization
        # An infinite limit is a fair way to say that nothing is clipped, and no sign of divergence.
        clip = np.minimum(statistics.clip, np.finfo(np.float32).max)
        return (*self.inner.parameters, statistics.mean, statistics.deviation, clip)

    def forward(self, observations: Array, state: Array) -> tuple[Array, Array]:
        return self.inner.forward(self.normalization.apply(observations), state)


def normalized(network: Network, normalization: Normalization | None, inputs: int) -> Network:
    if normalization is None:
        return network
    if not normalization.mean.shape == normalization.deviation.shape == (inputs,):
        raise InputError(f"it has {inputs} inputs, but its statistics are for {normalization.mean.size}")
    return NormalizedNetwork(network, normalization)


def weights_digest(network: Network) -> str:
    digest = hashlib.sha256()
    for array in network.parameters:
        digest.update(np.ascontiguousarray(array, "<f4").tobytes())
    return digest.hexdigest()
