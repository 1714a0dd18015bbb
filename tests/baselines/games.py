"""Games that are unlike the built-in ones."""

from dataclasses import dataclass

import ipd_env

UNEVEN = [[(1, 2), (3, 4), (0, 0)], [(5, 1), (1, 4), (0, 2)]]


@dataclass(frozen=True)
class Grab(ipd_env.TurnGame):
    """Take a coin from either end of a row, or burn the left one. An odd coin earns another turn."""

    coins: tuple = (2, 7, 4, 1, 6, 3, 8)

    name = "grab"
    title = "Grab"
    moves = ("Left end", "Right end", "burn")
    max_turns = 20
    score_range = (0, 99)

    def start(self):
        return self.coins, (0, 0), False

    def legal(self, position, seat):
        return range(min(3, len(position[0])))

    def after(self, position, seat, move):
        row, purses, _ = position
        coin = (row[0], row[-1], 0)[move]
        purses = tuple(purse + coin * (owner == seat) for owner, purse in enumerate(purses))
        return row[:-1] if move == 1 else row[1:], purses, coin % 2 == 1

    def next_seat(self, position, seat):
        return seat if position[2] else 1 - seat

    def result(self, position, seat):
        return None if position[0] else position[1]

    def features(self, position, seat):
        return [len(position[0]) / len(self.coins)]

    def describe(self, position):
        return f"Coins: {position[0]}."

    def explain(self):
        return self.__doc__
