"""Model names such as "openai:gpt-4o" and "compatible:MODEL@URL", and the providers they can name."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from ipd_env import InputError
from ipd_env.support import unknown_name

LOCAL = "local"


@dataclass(frozen=True)
class Provider:
    url: str | None
    key_variables: tuple[str, ...] = ()
    """Where its key is looked for. The key goes to `url` and nowhere else."""
    price_list: str | None = None
    """The provider's id in genai-prices."""


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai"),
    "openai-chat": Provider("https://api.openai.com/v1", ("OPENAI_API_KEY",), "openai"),
    "anthropic": Provider("https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic"),
    "google": Provider(
        "https://generativelanguage.googleapis.com", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "google"
    ),
    "xai": Provider("https://api.x.ai/v1", ("XAI_API_KEY",), "x-ai"),
    "deepseek": Provider("https://api.deepseek.com", ("DEEPSEEK_API_KEY",), "deepseek"),
    "openrouter": Provider("https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), "openrouter"),
    "ollama": Provider("http://localhost:11434/v1"),
    "compatible": Provider(None),
}


@dataclass(frozen=True)
class Address:
    provider: str
    model: str
    own_url: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}" + (f"@{self.own_url}" if self.own_url else "")

    @property
    def url(self) -> str:
        url = self.own_url or PROVIDERS[self.provider].url
        assert url is not None
        return url

    @property
    def is_providers_own(self) -> bool:
        """Whether calls go to the provider itself, the only server that may see its credentials."""
        return self.url == PROVIDERS[self.provider].url


def parse_address(text: str) -> Address:
    """Errors never repeat the model or the URL, where a key may have been pasted."""
    provider, colon, rest = (part.strip() for part in text.partition(":"))
    if not colon or not re.fullmatch(r"[\w-]{1,20}", provider):
        raise InputError("name a model as PROVIDER:MODEL, such as openai:gpt-4o or local:HUB_NAME_OR_FOLDER")
    if provider != LOCAL and provider not in PROVIDERS:
        raise unknown_name("model provider", provider, [*PROVIDERS, LOCAL])
    model, *urls = re.split(r"@(?=https?://)", rest, maxsplit=1)
    if not model:
        raise InputError(f"the model's name is missing after '{provider}:'")
    if "://" in model or re.search(r"@.*[:@]", model) or (provider == "compatible" and not urls):
        raise InputError(f"name the model and its server as {provider}:MODEL@http://HOST:PORT/v1")
    if provider == LOCAL and urls:
        raise InputError("a local model has no URL: for a server, use compatible:MODEL@URL")
    return Address(provider, model, _checked_url(urls[0]) if urls else None)


def _checked_url(url: str) -> str:
    if re.search(r"[@?#]", url):
        raise InputError(
            "a model's URL can't hold a user, a password or a query, since it becomes the player's name: "
            "put the key in an environment variable and name that with api_key_env="
        )
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("the model's URL is not valid: write it as http://HOST:PORT/v1")
    return url.rstrip("/")
