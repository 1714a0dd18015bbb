"""Finding a model's key, and keeping it out of everything else."""

import os
from typing import Any, Self

from ipd_llm_policies._calls import FatalModelError
from ipd_llm_policies._models.address import PROVIDERS, Address

_SHORTEST_SECRET = 8  # shorter keys are stand-ins such as "none", which would match ordinary words


class Key:
    """A secret that stays out of reprs and pickles."""

    def __init__(self, secret: str | None, source: str) -> None:
        self.secret = secret.strip() if secret else None
        self.source = source
        self._hidden: tuple[str, ...] = ()
        self.also_hide(self.secret)

    def also_hide(self, *secrets: str | None) -> None:
        for secret in secrets:
            if secret and len(secret) >= _SHORTEST_SECRET and secret not in self._hidden:
                self._hidden += (secret,)

    def __reduce__(self) -> tuple[type[Self], tuple[None, str]]:
        return type(self), (None, "api_key=, which is never pickled: use api_key_env=")

    def redact(self, data: Any) -> Any:
        """Text or other JSON data, without the secret."""
        if not self._hidden:
            return data
        if isinstance(data, dict):
            return {self.redact(name): self.redact(value) for name, value in data.items()}
        if isinstance(data, list):
            return [self.redact(item) for item in data]
        if isinstance(data, str):
            for secret in self._hidden:
                data = data.replace(secret, "[key]")
        return data


class AwsCredentials(Key):
    """Stands for those that boto3 finds in variables, profiles, single sign-on or the machine's role."""

    def __init__(self) -> None:
        super().__init__(None, "the AWS credentials")


def find_key(address: Address, given: Key | None, variable: str | None) -> Key | None:
    """The key to send, or None for a server that needs none."""
    provider = PROVIDERS[address.provider]
    if given is None:
        variables = (variable,) if variable else provider.key_variables
        if not variables or not (variable or address.is_providers_own):
            return None
        name = next((name for name in variables if os.environ.get(name)), variables[0])
        if address.provider == "bedrock" and not variable and not os.environ.get(name):
            return AwsCredentials()
        # A key that was mistaken for the name of a variable must not be shown.
        shown = name if name.isupper() or name in os.environ else "that api_key_env names"
        given = Key(os.environ.get(name), f"the environment variable {shown}")
    if not given.secret:
        raise FatalModelError(f"{address} needs a key, and there is none in {given.source}")
    if not (given.secret.isascii() and given.secret.isprintable()):
        raise FatalModelError(f"the key in {given.source} holds characters that no key has")
    return given
