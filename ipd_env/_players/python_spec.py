"""The `python:module:attribute` spec. It imports the module, and so runs its code."""

import inspect
from typing import Any

from ipd_env._players.policy import Policy
from ipd_env._players.specs import make_policy
from ipd_env._support.errors import InputError, IpdError, PolicyError, brief
from ipd_env._support.python_objects import load_object


def from_spec(target: str, /, **parameters: Any) -> Policy:
    """A policy object, a function of a view, or a class or function that makes a policy."""
    try:
        found = load_object(target)
        if isinstance(found, type) or (inspect.isfunction(found) and _makes_a_policy(found, parameters)):
            found, parameters = found(**parameters), {}
    except (Exception, SystemExit) as error:
        if isinstance(end := error.__cause__ or error, SystemExit):
            raise PolicyError(
                f"python:{target} called sys.exit({', '.join(map(brief, end.args))}) while it was loaded. "
                'Code that is meant to run as a script belongs under: if __name__ == "__main__":'
            ) from end
        if isinstance(error, IpdError):
            raise
        raise InputError(f"can't load python:{target}: {type(error).__name__}: {error}") from error
    return make_policy(found, **parameters)


def _makes_a_policy(function: Any, parameters: dict[str, Any]) -> bool:
    """A function of a view can't be called without one."""
    try:
        inspect.signature(function).bind(**parameters)
    except TypeError:
        return False
    return True
