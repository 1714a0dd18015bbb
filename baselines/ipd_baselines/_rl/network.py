"""What a trained agent computes. Standard networks run in NumPy, so playing them needs no torch."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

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


def weights_digest(network: Network) -> str:
    digest = hashlib.sha256()
    for array in network.parameters:
        digest.update(np.ascontiguousarray(array, "<f4").tobytes())
    return digest.hexdigest()
