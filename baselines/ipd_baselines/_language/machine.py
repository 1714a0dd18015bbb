"""A program fitted to one setting: its registers, one block that moves and one that keeps track."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ipd_baselines._language.folding import fold_block
from ipd_baselines._language.tree import Apply, Block, Program, all_parts, trackers, updates


class Machine(NamedTuple):
    initial: dict[str, Any]
    dtypes: dict[str, Any]
    decide: Block
    track: Block
    is_random: bool


def fit(program: Program, facts: Mapping[str, Any]) -> Machine:
    decide = fold_block(program.body, facts)
    kept = trackers(decide)
    return Machine(
        initial=program.variables | {tracker.name: tracker.initial for tracker in kept},
        dtypes={tracker.name: tracker.dtype for tracker in kept},
        decide=decide,
        track=fold_block(updates(kept), facts),
        is_random=draws(decide),
    )


def draws(block: Block) -> bool:
    """Whether it calls `random`."""
    return any(isinstance(part, Apply) and part.operator == "random" for part in all_parts(block))
