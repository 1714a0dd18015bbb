"""What perfect play makes of one state."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Position:
    """A state under perfect play, for the player about to move. A win is 1, a draw 0 and a loss -1.

    `move_values` holds what each legal move is sure to get against an opponent who plays perfectly, and
    `strategy` the chance with which perfect play picks each.
    """

    value: float
    move_values: dict[int, float]
    strategy: dict[int, float]
