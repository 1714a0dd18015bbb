"""Well-known matrix games, and all the strictly ordinal games of two moves."""

from itertools import permutations, product
from typing import TypeAlias

from ipd_env._games.matrix import MatrixGame

_Table: TypeAlias = tuple[tuple[tuple[int, int], ...], ...]

_BEATS = {
    "rock": ("scissors", "lizard"),
    "paper": ("rock", "spock"),
    "scissors": ("paper", "lizard"),
    "lizard": ("paper", "spock"),
    "spock": ("rock", "scissors"),
}
_CLAIMS, _BONUS = range(2, 11), 2


def _throw_pays(own: str, other: str) -> int:
    return (other in _BEATS[own]) - (own in _BEATS[other])


def _claim_pays(own: int, other: int) -> int:
    if own == other:
        return own
    return own + _BONUS if own < other else other - _BONUS


GAMES = (
    MatrixGame(
        "battle_of_the_sexes",
        (((10, 7), (0, 0)), ((0, 0), (7, 10))),
        ("football", "ballet"),
        "Repeated battle of the sexes",
    ),
    MatrixGame("stag_hunt", ((4, 0), (3, 2)), ("stag", "hare"), "Repeated stag hunt"),
    MatrixGame("chicken", ((0, -1), (1, -10)), ("swerve", "straight"), "Repeated game of chicken"),
    MatrixGame(
        "matching_pennies",
        (((1, -1), (-1, 1)), ((-1, 1), (1, -1))),
        ("heads", "tails"),
        "Repeated matching pennies",
    ),
    MatrixGame(
        "rpsls",
        tuple(tuple(_throw_pays(own, other) for other in _BEATS) for own in _BEATS),
        tuple(_BEATS),
        "Repeated rock-paper-scissors-lizard-Spock",
    ),
    MatrixGame(
        "optional_dilemma",
        ((3, 0, 2), (5, 1, 2), (2, 2, 2)),
        ("cooperate", "defect", "abstain"),
        "Iterated optional prisoner's dilemma",
    ),
    MatrixGame(
        "travellers_dilemma",
        tuple(tuple(_claim_pays(own, other) for other in _CLAIMS) for own in _CLAIMS),
        tuple(map(str, _CLAIMS)),
        "Repeated traveller's dilemma",
    ),
)


def ordinal_games() -> list[_Table]:
    """The 144 games of two moves in which each seat ranks the outcomes from 1 (worst) to 4, as tables.

    Tables that differ only in the order of a seat's moves are one game (Robinson and Goforth, 2005). Where
    some order makes a game symmetric, it is given in that order.
    """
    games = set()
    for ranks in product(permutations(range(1, 5)), repeat=2):
        a, b, c, d = zip(*ranks, strict=True)
        orders = (((a, b), (c, d)), ((b, a), (d, c)), ((c, d), (a, b)), ((d, c), (b, a)))
        games.add(max(orders, key=lambda table: (_is_symmetric(table), table)))
    return sorted(games, reverse=True)


def _is_symmetric(table: _Table) -> bool:
    return all(table[row][column][0] == table[column][row][1] for row, column in product((0, 1), repeat=2))
