"""The prisoner's dilemma, and any other symmetric game of two moves."""

from collections.abc import Mapping

from ipd_env._games.game import REPEATED_OPTIONS, Game, Matrix

COOPERATE, DEFECT = 0, 1

PAYOFFS: dict[str, Matrix] = {
    "axelrod": ((3.0, 0.0), (5.0, 1.0)),
    "prison": ((1.0, 3.0), (0.0, 2.0)),
    "coins": ((2.0, -1.0), (3.0, 0.0)),
}
LOWER_IS_BETTER = frozenset({"prison"})

# What each intended move becomes when noise strikes it.
STRUCK = {"flip": (DEFECT, COOPERATE), "slip": (DEFECT, DEFECT)}


def to_matrix(named: Mapping[str, float]) -> Matrix:
    return (named["R"], named["S"]), (named["T"], named["P"])


def to_named(matrix: Matrix) -> dict[str, float]:
    return dict(zip("RSTP", matrix[COOPERATE] + matrix[DEFECT], strict=True))


GAME = Game(
    name="ipd",
    version=0,
    title="Iterated prisoner's dilemma",
    actions=("cooperate", "defect"),
    symbols="CD",
    options=REPEATED_OPTIONS
    | {"payoffs", "lower_is_better", "noise", "noise_kind", "tie_penalty", "reward_twist"},
    payoffs=PAYOFFS["axelrod"],
)
