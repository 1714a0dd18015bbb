"""Repeated games as PettingZoo environments, with one interface for every kind of player."""

from ipd_env._batch.vector import VectorGame
from ipd_env._batch.views import BatchActor, BatchView
from ipd_env._encoder import Encoder
from ipd_env._envs.base import GameEnv
from ipd_env._errors import InputError, IpdError, MissingExtraError, PolicyError
from ipd_env._games.dilemma import COOPERATE, DEFECT
from ipd_env._games.tictactoe import PASS
from ipd_env._horizon import Horizon
from ipd_env._make import make, make_aec, make_vec
from ipd_env._make import register_games as _register_games
from ipd_env._match import Match, Round
from ipd_env._play import converse, play, play_async
from ipd_env._policy import AsyncPolicy, BatchPolicy, Decision, Policy, Speaker
from ipd_env._roster import make_players
from ipd_env._rules import PublicRules, Rules
from ipd_env._setting import Identity, Matchup, Message, Notice, Setting
from ipd_env._specs import make_policy
from ipd_env._table import StateTable, TabularPolicy
from ipd_env._view import View

__version__ = "0.1.0"
__all__ = [
    "COOPERATE",
    "DEFECT",
    "PASS",
    "AsyncPolicy",
    "BatchActor",
    "BatchPolicy",
    "BatchView",
    "Decision",
    "Encoder",
    "GameEnv",
    "Horizon",
    "Identity",
    "InputError",
    "IpdError",
    "Match",
    "Matchup",
    "Message",
    "MissingExtraError",
    "Notice",
    "Policy",
    "PolicyError",
    "PublicRules",
    "Round",
    "Rules",
    "Setting",
    "Speaker",
    "StateTable",
    "TabularPolicy",
    "VectorGame",
    "View",
    "converse",
    "make",
    "make_aec",
    "make_players",
    "make_policy",
    "make_vec",
    "play",
    "play_async",
]

_register_games()
