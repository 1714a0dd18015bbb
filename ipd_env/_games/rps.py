"""Rock-paper-scissors: a throw wins 1, loses 1 or draws."""

from ipd_env._games.game import REPEATED_OPTIONS, Game

GAME = Game(
    name="rps",
    version=0,
    title="Repeated rock-paper-scissors",
    actions=("rock", "paper", "scissors"),
    symbols="RPS",
    options=REPEATED_OPTIONS,
    payoffs=((0.0, -1.0, 1.0), (1.0, 0.0, -1.0), (-1.0, 1.0, 0.0)),
)
