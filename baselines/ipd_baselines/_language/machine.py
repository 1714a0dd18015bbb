"""A program fitted to one setting: its registers, one block that moves and one that keeps track."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ipd_baselines._language.folding import fold_block
from ipd_baselines._language.tree import Apply, Block, Program, Tracker, all_parts


class Machine(NamedTuple):
    initial: dict[str, Any]
    dtypes: dict[str, Any]
    decide: Block
    track: Block
    is_random: bool


def fit(program: Program, facts: Mapping[str, Any]) -> Machine:
    decide = fold_block(program.body, facts)
    trackers = {part.name: part for part in all_parts(decide) if isinstance(part, Tracker)}
    return Machine(
        initial=program.variables | {name: tracker.initial for name, tracker in trackers.items()},
        dtypes={name: tracker.dtype for name, tracker in trackers.items()},
        decide=decide,
        track=fold_block(tuple(step for tracker in trackers.values() for step in tracker.update), facts),
        is_random=any(isinstance(part, Apply) and part.operator == "random" for part in all_parts(decide)),
    )
