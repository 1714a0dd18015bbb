"""The table engine's kernel, compiled by Numba.

Numba's disk cache doesn't notice changes in other files, so nothing is imported into compiled code: the
rules come as arrays, and the generator is written out again. A property test holds it equal to NumPy's.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy import uint64

from ipd_env._errors import require_extra

_numba = require_extra("numba", "fast")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# One match is a chain of dependent lookups; side by side, the processor overlaps them.
_LANES = 64


def _compiled(function: _Function) -> _Function:
    try:
        return cast(_Function, _numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # nowhere to write the cache
        return cast(_Function, _numba.njit(nogil=True)(function))


@_compiled
def _derive(keys: Any, position: int, words: Any) -> None:
    step = uint64(position + 1) * uint64(0x9E3779B97F4A7C15)
    for lane in range(len(keys)):
        word = keys[lane] + step
        word = (word ^ word >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
        word = (word ^ word >> uint64(27)) * uint64(0x94D049BB133111EB)
        words[lane] = word ^ word >> uint64(31)


@_compiled
def run_compiled(
    cuts: Any,
    actions: Any,
    successors: Any,
    codes: Any,
    outcomes: Any,
    gains: Any,
    branches: tuple[int, int],
    action_count: int,
    noise_threshold: int,
    lengths: Any,
    starts: Any,
    noise_keys: Any,
    seeds: Any,
    states: Any,
    ticks: Any,
    moves: Any,
) -> None:
    """Takes a `Machine`'s fields, then those of `Lanes`. Unsigned indices spare a check for sign."""
    count, threshold = uint64(action_count), uint64(noise_threshold)
    words, hits = np.zeros(_LANES, np.uint64), np.zeros(_LANES, np.uint64)
    for first in range(0, len(lengths), _LANES):
        last = min(first + _LANES, len(lengths))
        slots_0, slots_1, places = states[0, first:last], states[1, first:last], starts[first:last]
        ticks_0, ticks_1 = ticks[0, first:last], ticks[1, first:last]
        for round in range(lengths[first]):
            while lengths[last - 1] <= round:
                last -= 1
            live = last - first
            for seat in range(2):
                if branches[seat] > 1:
                    _derive(seeds[seat, first:last], round, words)
                slots = slots_1 if seat else slots_0
                for _ in range(branches[seat] - 1):
                    for lane in range(live):
                        slots[lane] += words[lane] >> uint64(11) >= cuts[slots[lane]]
            if threshold:
                _derive(noise_keys[first:last], round, words)
                for lane in range(live):
                    low, high = words[lane] & uint64(0xFFFFFFFF), words[lane] >> uint64(32)
                    hits[lane] = (low < threshold) + 2 * (high < threshold)
            for lane in range(live):
                slot_0, slot_1 = slots_0[lane], slots_1[lane]
                code = codes[(actions[slot_0] * count + actions[slot_1]) * uint64(4) + hits[lane]]
                moves[uint64(places[lane] + round)] = code
                ticks_0[lane] += gains[0, code]
                ticks_1[lane] += gains[1, code]
                slots_0[lane] = successors[slot_0 * count * count + outcomes[0, code]]
                slots_1[lane] = successors[slot_1 * count * count + outcomes[1, code]]
