"""A mark that says what an environment shows its learner, and that a saved model keeps."""

from typing import Any, TypeVar

from ipd_env import Rules

Space = TypeVar("Space")

_MARK = "ipd_env_inputs"


def marked(actions: Space, rules: Rules) -> Space:
    """The mark is on the action space, as wrappers that change observations replace the other.

    It is plain data, so the model opens without this package, and it says nothing of a match's length.
    """
    setattr(actions, _MARK, {"game": rules.env_id, "memory": rules.memory})
    return actions


def mark_of(actions: object) -> dict[str, Any] | None:
    """The `game` and `memory` of the adapter that an action space came from, if it came from one."""
    return getattr(actions, _MARK, None)
