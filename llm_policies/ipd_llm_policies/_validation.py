"""Checking settings with pydantic, and reporting the first fault in one line."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, ValidationError, model_serializer

from ipd_env.support import explained, unknown_name


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


class StoredSettings(Settings):
    """Settings that runs store and compare. A field added at its default changes no stored run."""

    first_fields: ClassVar[str]
    """The fields of the first release, which are always written. Never add to them."""

    @model_serializer(mode="wrap")
    def _without_later_defaults(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields, always = type(self).model_fields, self.first_fields.split()
        return {
            name: value
            for name, value in write(self).items()
            if name in always or getattr(self, name) != fields[name].get_default(call_default_factory=True)
        }


S = TypeVar("S", bound=Settings)


def validated(schema: type[S], values: Mapping[str, Any], kind: str) -> S:
    for name in values:
        if name not in schema.model_fields:
            raise unknown_name(kind, name, schema.model_fields)
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise explained(error) from None
