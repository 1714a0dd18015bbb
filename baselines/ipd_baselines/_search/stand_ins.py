"""A quick imitation of a player that has no table: a decision tree, fitted to its real matches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipd_baselines._search import kernel

# The newest matches are kept, up to this many rounds.
_MAX_ROUNDS = 100_000
_MAX_NODES = 2_000
# The least gain of a split, in nats. Luck alone gives a few, so only a player that draws needs the margin.
_GAIN_IF_SURE, _GAIN_IF_IT_DRAWS = 0.5, 9.0


class Tree(NamedTuple):
    """A node is (feature, threshold, first child), or (`LEAF`, its first possible move, 0)."""

    nodes: NDArray[np.int32]
    cuts: NDArray[np.float64]  # [node, move]: the chance of that move or an earlier one

    @property
    def draws(self) -> bool:
        leaves = self.cuts[self.nodes[:, 0] == kernel.LEAF]
        return bool(((leaves > 0) & (leaves < 1)).any())


class StandIn:
    def __init__(self, moves: int, deterministic: bool) -> None:
        self._moves, self._least_gain = moves, _GAIN_IF_SURE if deterministic else _GAIN_IF_IT_DRAWS
        self._deterministic = deterministic
        self._matches: list[bytes] = []

    def watch(self, match: NDArray[np.int8]) -> None:
        """`match` is [round, (own move, opponent's move, intended move)], from the imitated player's side."""
        if not (self._deterministic and match.tobytes() in self._matches):
            self._matches.append(match.tobytes())

    def fit(self) -> Tree:
        lengths = np.array([len(match) // 3 for match in self._matches])
        kept = max(1, int((np.cumsum(lengths[::-1]) <= _MAX_ROUNDS).sum()))
        self._matches, lengths = self._matches[-kept:], lengths[-kept:]
        rounds = np.frombuffer(b"".join(self._matches), np.int8).reshape(-1, 3)
        starts = np.zeros(len(rounds), np.bool_)
        starts[np.cumsum(lengths) - lengths] = True
        return self._grow(kernel.features_of(rounds, starts), rounds[:, 2].copy())

    def _grow(self, features: NDArray[np.uint8], moves: NDArray[np.int8]) -> Tree:
        counts = np.arange(len(moves) + 1)
        # Rounded, so that the last bit of a processor's logarithm doesn't choose between equal splits.
        x_log_x = (counts * np.log(np.maximum(counts, 1))).round(7)
        parts, nodes, cuts = [np.arange(len(moves))], [], []
        for rows in parts:
            totals = np.bincount(moves[rows], minlength=self._moves)
            cuts.append(totals.cumsum() / len(rows))
            gain, feature, threshold = 0.0, 0, 0
            if totals.max() < len(rows) and len(parts) < _MAX_NODES:
                gain, feature, threshold = kernel.best_split(features, moves, rows, totals, x_log_x)
            if gain < self._least_gain:
                nodes.append((kernel.LEAF, int(np.flatnonzero(totals)[0]), 0))
            else:
                nodes.append((feature, threshold, len(parts)))
                above = features[rows, feature] > threshold
                parts += [rows[~above], rows[above]]
        return Tree(np.array(nodes, np.int32), np.array(cuts))
