"""The games. Each answers for its own moves and payoffs, so nothing above asks which game it has."""

# OUTGOING: these go once their importers have moved to ipd_env.hosting.
from ipd_env._games.registry import BUILT_IN
from ipd_env._games.registry import find_game as find_game

GAMES = {game.name: game for game in BUILT_IN[:3]}
