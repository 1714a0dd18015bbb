"""Pydantic's faults in one line."""

import re
from typing import TYPE_CHECKING

from ipd_env._support.errors import InputError, brief, unknown_name

if TYPE_CHECKING:  # pydantic is slow to import
    from pydantic import ValidationError


def explained(error: "ValidationError") -> InputError:
    """A pydantic error in one line: its first fault, after the dotted key that it is in."""
    fault = error.errors()[0]
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    context = fault.get("ctx", {})
    cause = context.get("error")
    if fault["type"] == "missing":
        return InputError(f"{key} is missing")
    if fault["type"] == "literal_error":
        cause = unknown_name("value", fault["input"], re.findall(r"'(\w+)'", context["expected"]))
    elif not isinstance(cause, InputError):
        reason = re.sub(r"^(Input|List|String)", "it", fault["msg"].removeprefix("Value error, "))
        reason = re.sub(r"valid dictionary.*", "table", reason.removesuffix(" after validation, not 0"))
        return InputError(f"{key} can't be {brief(fault['input'])}: {reason}")
    return InputError(f"{key}: {cause}" if key else str(cause))
