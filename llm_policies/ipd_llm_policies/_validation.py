"""Checking settings with pydantic, and reporting the first fault in one line."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ipd_env._errors import InputError, brief, unknown_name


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


S = TypeVar("S", bound=Settings)


def validated(schema: type[S], values: Mapping[str, Any], kind: str) -> S:
    for name in values:
        if name not in schema.model_fields:
            raise unknown_name(kind, name, schema.model_fields)
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
    name, context = str(fault["loc"][0]), fault.get("ctx", {})
    if isinstance(context.get("error"), InputError):
        raise context["error"] from None
    if fault["type"] == "missing":
        raise InputError(f"the {kind} {name!r} is missing")
    if fault["type"] == "literal_error":
        raise unknown_name(name, fault["input"], re.findall(r"'(\w+)'", context["expected"]))
    reason = fault["msg"].removeprefix("Value error, ").replace("Input", "it").replace("String", "it")
    raise InputError(f"{name} can't be {brief(fault['input'])}: {reason}")
