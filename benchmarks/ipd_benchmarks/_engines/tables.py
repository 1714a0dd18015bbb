"""The table engine: finite-state strategies, with many pairings in one set of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._records.moves import pack_moves, unpack_moves
from ipd_benchmarks._records.played import Played
from ipd_env import Rules, StateTable
from ipd_env.authoring import derive
from ipd_env.hosting import noise_hits, noise_key, policy_seed


class Machine(NamedTuple):
    """The rules and all the strategies as lookup arrays. A slot is one branch of one state."""

    cuts: NDArray[np.uint64]  # [slot]: a draw of 53 bits at or above this goes on to the next slot
    actions: NDArray[np.uint8]  # [slot]
    successors: NDArray[np.uint32]  # [slot, outcome], flat: the next state's first slot
    codes: NDArray[np.uint8]  # [move 0, move 1, noise 1, noise 0], flat: the packed round
    outcomes: NDArray[np.uint8]  # [seat, code]: own * action_count + other, as executed
    gains: NDArray[Any]  # [seat, code]: ticks
    branches: tuple[int, int]  # the most that any state in each seat has
    action_count: int
    noise_threshold: int


class Lanes(NamedTuple):
    """The matches, longest first. A kernel advances `states`, and fills in `ticks` and the moves."""

    lengths: NDArray[np.int64]
    starts: NDArray[np.int64]
    noise_keys: NDArray[np.uint64]
    seeds: NDArray[np.uint64]  # [seat, match]
    states: NDArray[np.uint32]  # [seat, match]
    ticks: NDArray[Any]  # [seat, match]


@dataclass(frozen=True)
class TableTask:
    rules: Rules
    tables: Sequence[StateTable]
    seated: NDArray[np.intp]  # [seat, match]: positions in `tables`
    seeds: NDArray[np.int64]
    compiled: bool

    def __call__(self) -> Played:
        machine, first_slots = self._machine()
        keys = derive(self.seeds, 0)
        rounds = np.broadcast_to(self.rules.horizon._draw(keys), keys.shape).astype(np.int64)
        order = np.argsort(-rounds, kind="stable")
        keys = keys[order]
        lanes = Lanes(
            rounds[order],
            (np.cumsum(rounds) - rounds)[order],
            noise_key(keys),
            np.stack([policy_seed(keys, 0), policy_seed(keys, 1)]),
            first_slots[self.seated.take(order, axis=1)],
            np.zeros((2, len(keys)), machine.gains.dtype),
        )
        moves = np.empty(rounds.sum(), np.uint8)
        if self.compiled and machine.gains.dtype == np.int64:
            from ipd_benchmarks._engines.compiled import run_compiled

            run_compiled(*machine, *lanes, moves)
        else:
            _run(machine, lanes, moves)
        return Played.from_totals(self.rules, rounds, lanes.ticks.take(np.argsort(order), axis=1), moves)

    def _machine(self) -> tuple[Machine, NDArray[np.uint32]]:
        rules, count = self.rules, len(self.rules.payoffs)
        widths = np.array([table.cuts.shape[1] for table in self.tables])
        first_slots = np.cumsum([0] + [table.cuts.size for table in self.tables[:-1]]).astype(np.uint32)
        successors = [
            (table.successors * width + first).ravel()
            for table, width, first in zip(self.tables, widths, first_slots, strict=True)
        ]
        cuts = np.concatenate([table.cuts.ravel() for table in self.tables])

        move_0, move_1, hit_1, hit_0 = np.indices((count, count, 2, 2)).reshape(4, -1)
        intended = np.stack([move_0, move_1])
        executed = np.where([hit_0, hit_1], np.take(rules._struck, intended), intended)
        by_code, _ = unpack_moves(np.arange(4 * count**2, dtype=np.uint8), count)
        outcomes = by_code * count + by_code[::-1]
        machine = Machine(
            np.ceil(cuts * 2.0**53).astype(np.uint64),
            np.concatenate([table.actions.ravel() for table in self.tables]).astype(np.uint8),
            np.concatenate(successors).astype(np.uint32),
            pack_moves(executed, intended, count),
            outcomes.astype(np.uint8),
            np.array(rules._scoring.payoffs, rules._scoring.dtype).take(outcomes),
            (int(widths[self.seated[0]].max()), int(widths[self.seated[1]].max())),
            count,
            rules._noise_threshold,
        )
        return machine, first_slots


def _run(machine: Machine, lanes: Lanes, moves: NDArray[np.uint8]) -> None:
    count = machine.action_count
    # NumPy indexes fastest with intp.
    successors, outcomes = machine.successors.astype(np.intp), machine.outcomes.astype(np.intp)
    slots = list(lanes.states.astype(np.intp))
    still_playing = np.searchsorted(-lanes.lengths, -np.arange(lanes.lengths[0]))
    for round, live in enumerate(still_playing.tolist()):
        for seat, branches in enumerate(machine.branches):
            slots[seat] = slots[seat][:live]
            draws = derive(lanes.seeds[seat, :live], round) >> 11 if branches > 1 else None
            for _ in range(branches - 1):
                slots[seat] += draws >= machine.cuts.take(slots[seat])
        entry = (machine.actions.take(slots[0]) * count + machine.actions.take(slots[1])) * 4
        if machine.noise_threshold:
            hit_0, hit_1 = noise_hits(lanes.noise_keys[:live], round, machine.noise_threshold)
            entry += hit_1.view(np.uint8) * 2 + hit_0.view(np.uint8)
        codes = machine.codes.take(entry)
        moves[round:][lanes.starts[:live]] = codes
        wide_codes = codes.astype(np.intp)
        for seat in (0, 1):
            lanes.ticks[seat, :live] += machine.gains[seat].take(wide_codes)
            slots[seat] = successors.take(slots[seat] * count**2 + outcomes[seat].take(wide_codes))
