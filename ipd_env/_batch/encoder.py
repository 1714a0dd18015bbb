"""`Encoder`'s observations for many matches at once."""

import numpy as np
from numpy.typing import NDArray

from ipd_env._match.batch_view import BatchView
from ipd_env._match.encoder import Encoder
from ipd_env._rules.rules import PublicRules


class BatchEncoder:
    """Gives an `Encoder`'s observations for many matches at once.

    It keeps one seat's recent moves, so like an actor it must be shown each round once, in order.
    """

    def __init__(self, encoder: Encoder, rules: PublicRules, size: int) -> None:
        encoder.check_rules(rules)
        self._size = encoder.size
        self._is_windowed = bool(rules.table) and encoder.observation == "history"
        if self._is_windowed:
            self._layout = encoder.layout(rules, 0)
            self._moves = np.arange(max(rules.action_counts), dtype=np.int8)[:, None]
            self._window = np.zeros((encoder.memory * 2 * len(self._moves), size), np.bool_)

    def encode(self, views: BatchView, out: NDArray[np.float32] | None = None) -> NDArray[np.float32]:
        """Observations as [match, feature]. They are written into `out`, which is [feature, match].

        Keeping each feature contiguous is several times faster than filling rows.
        """
        if out is None:
            out = np.empty((self._size, len(views)), np.float32)
        seat = views.seat
        if views._graph is not None:
            out[:] = views._graph.observations[views._states, seat].T
            return out.T
        if not self._is_windowed:
            return _last_round(views, out).T
        width, round = len(self._window), views.round
        # With a fixed length all matches are in the same round, and one number is cheaper than an array.
        shared = int(round[0]) if len(round) and (round == round[0]).all() else None
        if width:
            newest = (views.my_last == self._moves, views.opponent_last == self._moves)
            window = np.concatenate((*newest, self._window[: -2 * len(self._moves), views.rows]))
            if not shared:
                window &= round > 0
            self._window[:, views.rows] = window
            out[:width] = window.view(np.uint8)
        out[width], out[width + 1] = self._layout.clock(round if shared is None else shared)
        gap = views._ticks[seat] - views._ticks[1 - seat]
        out[width + 2] = self._layout.squash(gap if gap.dtype == object else gap.astype(np.float64))
        np.sign(out[width + 2], out=out[width + 3])
        out[width + 4] = views.my_last != views.my_last_intended
        out[width + 5 :] = seat
        return out.T

    def hold(self, rows: NDArray[np.bool_]) -> None:
        """These matches have not moved on, and their latest round is about to be shown again."""
        if self._is_windowed:
            self._window[:, rows] = np.roll(self._window[:, rows], -2 * len(self._moves), axis=0)

    def encode_both(self, views: BatchView, others: BatchView) -> NDArray[np.float32]:
        """Observations as [match, seat, feature]. The second seat's are mostly the first's, turned round."""
        both = np.empty((2, self._size, len(views)), np.float32)
        first, second = both
        self.encode(views, first)
        if not self._is_windowed:
            self.encode(others, second)
        else:
            width = len(self._window)
            by_mover = (width // (2 * len(self._moves)), 2, len(self._moves), len(views))
            second[:width].reshape(by_mover)[:] = first[:width].reshape(by_mover)[:, ::-1]
            second[width : width + 2] = first[width : width + 2]
            np.subtract(0, first[width + 2 : width + 4], out=second[width + 2 : width + 4])
            second[width + 4] = others.my_last != others.my_last_intended
            second[width + 5 :] = others.seat
        return both.transpose(2, 0, 1)


def _last_round(views: BatchView, out: NDArray[np.float32]) -> NDArray[np.float32]:
    own, other = (views.rules.action_counts[seat] for seat in (views.seat, 1 - views.seat))
    pairs = views.my_last.astype(np.intp) * other + views.opponent_last
    out[:] = 0
    out[np.where(views.round > 0, pairs, own * other), np.arange(len(views))] = 1
    out[own * other + 1 :] = views.seat
    return out
