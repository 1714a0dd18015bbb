"""What noise does to a move."""

from fractions import Fraction

from ipd_env._support.random import ScalarOrArray, derive


class Noise:
    """A strike is 0 where noise misses, and otherwise says which of a seat's ways the move goes wrong.

    "flip" turns a move into any other, all equally likely. "slip" turns move 0 into move 1.
    """

    def __init__(self, chance: float, kind: str, counts: tuple[int, int]) -> None:
        self._chance = chance
        self.threshold = round(chance * 2**32)
        self.executed = tuple(_executed(kind, count) for count in counts)
        """[seat][strike][intended move]"""
        self.ways = len(self.executed[0]) - 1, len(self.executed[1]) - 1

    def strikes(self, key: ScalarOrArray, round: ScalarOrArray) -> tuple[ScalarOrArray, ScalarOrArray]:
        """Each seat's strike. One word serves both, half each."""
        word, threshold = derive(key, round), self.threshold
        first, second = word & 0xFFFFFFFF, word >> 32
        if self.ways == (1, 1) or not threshold:
            return first < threshold, second < threshold
        # Below the threshold a draw is still even, so it also picks the way.
        return (
            (first < threshold) * (1 + first * self.ways[0] // threshold),
            (second < threshold) * (1 + second * self.ways[1] // threshold),
        )

    def chances(self, seat: int) -> list[list[Fraction]]:
        """[intended move][executed move], exactly."""
        moves, struck = self.executed[seat][0], Fraction(self._chance)
        table = [[Fraction(0) for _ in moves] for _ in moves]
        for strike, results in enumerate(self.executed[seat]):
            for intended, executed in enumerate(results):
                table[intended][executed] += struck / self.ways[seat] if strike else 1 - struck
        return table


def _executed(kind: str, count: int) -> tuple[tuple[int, ...], ...]:
    if kind == "slip":
        return tuple(range(count)), (1, *range(1, count))
    return tuple(tuple((move + strike) % count for move in range(count)) for strike in range(count))
