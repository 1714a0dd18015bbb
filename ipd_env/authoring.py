"""What the author of a game or a policy needs, beyond the names in `ipd_env` itself."""

from ipd_env._match.setting import MAX_MESSAGE_LENGTH
from ipd_env._players.policy import require_game
from ipd_env._players.roster import Players
from ipd_env._players.specs import PolicyLike, name_of
from ipd_env._support.random import ScalarOrArray, derive, named_key, uniform

__all__ = [
    "MAX_MESSAGE_LENGTH",
    "Players",
    "PolicyLike",
    "ScalarOrArray",
    "derive",
    "name_of",
    "named_key",
    "require_game",
    "uniform",
]
