"""A machine's state table, found by visiting every state that it can reach."""

from typing import Any

import numpy as np

from ipd_baselines._language.counters import find_counters
from ipd_baselines._language.machine import Machine
from ipd_baselines._language.scalar import ScalarMachine
from ipd_baselines._language.tree import all_parts
from ipd_env import StateTable

MAX_STATES = 4096
MAX_BRANCHES = 64
# Parts of the program evaluated in all, so that a large program is given up on as quickly as a small one.
_MAX_WORK = 1_000_000
_OUTCOMES = ((0, 0), (0, 1), (1, 0), (1, 1))


def explore(machine: Machine, longest_match: int | None) -> StateTable | None:
    """None if the table would be too large. States first reached after the last round are left out."""
    scalar, counters = ScalarMachine(machine), find_counters(machine)
    reducers = [
        (slot, counters[name].reduce) for slot, name in enumerate(machine.initial) if name in counters
    ]
    paths_left = _MAX_WORK // (
        sum(1 for _ in all_parts(machine.decide + 4 * machine.track)) + len(scalar.initial)
    )
    index = {scalar.initial: 0}
    queue = [(scalar.initial, 0)]

    def number(state: tuple[Any, ...], round: int) -> int:
        values = list(state)
        for slot, reduce in reducers:
            values[slot] = reduce(values[slot])
        state = tuple(values)
        if state not in index and round != longest_match:
            index[state] = len(queue)
            queue.append((state, round))
        return index.get(state, 0)

    rows = []
    for state, round in queue:
        branches: list[tuple[float, int, list[int]]] = []
        draw = 0.0
        while draw < 1.0:
            move, registers = scalar.decide(state, draw)
            draw = scalar.next_draw(registers)
            successors = [number(scalar.advance(registers, *moves, move), round + 1) for moves in _OUTCOMES]
            if branches and branches[-1][1:] == (move, successors):
                branches.pop()
            branches.append((draw, move, successors))
            paths_left -= 1
            if paths_left < 0 or len(branches) > MAX_BRANCHES or len(queue) > MAX_STATES:
                return None
        rows.append(branches)

    width = max(map(len, rows))
    padded = [branch for row in rows for branch in row + row[-1:] * (width - len(row))]
    cuts, actions, targets = (np.array(column) for column in zip(*padded, strict=True))
    return StateTable(cuts.reshape(-1, width), actions.reshape(-1, width), targets.reshape(-1, width, 2, 2))
