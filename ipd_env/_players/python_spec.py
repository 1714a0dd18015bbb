"""The `python:module:attribute` spec. It imports the module, and so runs its code."""

import importlib
import inspect
import sys
from functools import reduce
from typing import Any

from ipd_env._players.policy import Policy
from ipd_env._players.specs import make_policy
from ipd_env._support.errors import InputError, IpdError, PolicyError, brief
from ipd_env._support.paths import user_path


def from_spec(target: str, /, **parameters: Any) -> Policy:
    """A policy object, a function of a view, or a class or function that makes a policy."""
    module, _, attribute = target.partition(":")
    if not module or not attribute:
        raise InputError(f"expected python:MODULE:ATTRIBUTE, not {brief('python:' + target)}")
    # The `ipd` command doesn't have the user's folder on its path, as `python` does.
    if (folder := str(user_path(".").resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        found: Any = reduce(getattr, attribute.split("."), importlib.import_module(module))
        if isinstance(found, type) or (inspect.isfunction(found) and _makes_a_policy(found, parameters)):
            found, parameters = found(**parameters), {}
    except IpdError:
        raise
    except SystemExit as error:
        raise PolicyError(
            f"python:{target} called sys.exit({', '.join(map(brief, error.args))}) while it was loaded. "
            'Code that is meant to run as a script belongs under: if __name__ == "__main__":'
        ) from error
    except Exception as error:
        raise InputError(f"can't load python:{target}: {type(error).__name__}: {error}") from error
    return make_policy(found, **parameters)


def _makes_a_policy(function: Any, parameters: dict[str, Any]) -> bool:
    """A function of a view can't be called without one."""
    try:
        inspect.signature(function).bind(**parameters)
    except TypeError:
        return False
    return True
