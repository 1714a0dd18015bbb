"""The games. A new simultaneous game needs a module like `rps` and a place in this list."""

from ipd_env._games import dilemma, rps, tictactoe
from ipd_env._games.game import Game
from ipd_env._support.errors import unknown_name

GAMES = {game.name: game for game in (dilemma.GAME, rps.GAME, tictactoe.GAME)}


def find_game(name: str) -> Game:
    """The game with this name or versioned id."""
    for game in GAMES.values():
        if name in (game.name, game.id):
            return game
    versioned = "-v" in str(name)
    raise unknown_name("game", name, [game.id if versioned else game.name for game in GAMES.values()])
