"""A round of moves as one byte, the form in which engines, the store and results pass them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack_moves(executed: NDArray[Any], intended: NDArray[Any], action_count: int) -> NDArray[np.uint8]:
    """Arrays are [seat, ...]. Only two-move games have noise, so a bit a seat restores the intention."""
    changed = (executed[0] != intended[0]) + np.uint8(2) * (executed[1] != intended[1])
    return np.asarray(executed[0] * action_count + executed[1] + changed * action_count**2, np.uint8)


def unpack_moves(codes: NDArray[np.uint8], action_count: Any) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
    """The executed and the intended moves, each [seat, ...]."""
    changed, outcome = np.divmod(codes, action_count**2)
    executed = np.stack(np.divmod(outcome, action_count)).astype(np.int8)
    return executed, executed ^ np.stack([changed & 1, changed >> 1]).astype(np.int8)
