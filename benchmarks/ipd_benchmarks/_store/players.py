"""Whether a player is still the one whose matches are stored."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from ipd_benchmarks._records.info import differences

# Hashes of a user's code. Mending a bug changes them too, and the run should then go on.
_CODE_HASHES = ("fingerprint", "parser_fingerprint", "source")


def described_changes(name: str, stored: Any, given: Any) -> Iterator[str]:
    return differences(_without(stored, _CODE_HASHES), _without(given, _CODE_HASHES), f"{name}'s")


def has_same_code(stored: Any, given: Any, is_older_than_the_run: Callable[[], bool]) -> bool:
    """A run from before source files were hashed has only their dates to go by."""
    return bool(stored == given or (stored == _without(given, ["source"]) and is_older_than_the_run()))


def _without(description: Any, keys: Collection[str]) -> Any:
    if not isinstance(description, dict):
        return description
    return {key: _without(value, keys) for key, value in description.items() if key not in keys}
