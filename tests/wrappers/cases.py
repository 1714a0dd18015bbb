from dataclasses import dataclass

import pytest

import ipd_env

UNEVEN = ipd_env.MatrixGame(
    "uneven", [[(1, 2), (3, 4), (0, 0)], [(5, 6), (7, 1), (1, 9)]], [["up", "down"], ["Option J", "1", "x"]]
)


@dataclass(frozen=True)
class Race(ipd_env.TurnGame):
    """Whoever takes 1 goes again, so a seat may move twice running, or never. The last taker scores most."""

    length: int = 4

    name, title, moves = "race", "Race", ("1", "2", "3")
    max_turns, score_range = 20, (0, 5)

    def start(self):
        return self.length, 0

    def legal(self, position, seat):
        return range(min(position[0], 3))

    def after(self, position, seat, move):
        return position[0] - move - 1, move + 1

    def next_seat(self, position, seat):
        return seat if position[1] == 1 and position[0] else 1 - seat

    def result(self, position, seat):
        return None if position[0] else (5, position[1]) if seat else (position[1], 4)

    def features(self, position, seat):
        return [position[0] / self.length]

    def describe(self, position):
        return f"{position[0]} to go."

    def explain(self):
        return "Take the last step."


EVERY_GAME = pytest.mark.parametrize(
    ("game", "options"),
    [("ipd", {}), ("rps", {}), ("tictactoe", {}), ("battle_of_the_sexes", {}), (Race(), {})]
    + [("ipd", {"preset": name}) for name in ("axelrod", "prison_twist", "hidden_horizon", "trust_arena")],
    ids=lambda value: (
        value.get("preset", "default") if isinstance(value, dict) else getattr(value, "name", value)
    ),
)
C, D = 0, 1


def finish(env, choose, seed=None):
    """Each step's (observation, reward, terminated, truncated, info) in one episode."""
    _, info = env.reset(seed=seed)
    steps = []
    while not (steps and steps[-1][2]):
        steps.append(env.step(choose(info["view"])))
        info = steps[-1][4]
    return steps
