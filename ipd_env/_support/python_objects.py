"""Objects named as MODULE:ATTRIBUTE. Loading one imports the module, and so runs its code."""

import importlib
import sys
from functools import reduce
from typing import Any

from ipd_env._support.errors import InputError, IpdError, brief
from ipd_env._support.paths import user_path


def load_object(target: str) -> Any:
    """The object that "MODULE:ATTRIBUTE" names. Importing the module runs its code.

    The working folder is searched too. A failure is an `InputError` that names the cause.
    """
    module, _, attribute = target.partition(":")
    if not module or not attribute:
        raise InputError(f"expected python:MODULE:ATTRIBUTE, not {brief('python:' + target)}")
    # The `ipd` command doesn't have the user's folder on its path, as `python` does.
    if (folder := str(user_path(".").resolve())) not in sys.path:
        sys.path.append(folder)
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except IpdError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"can't load python:{target}: {type(error).__name__}: {error}") from error
