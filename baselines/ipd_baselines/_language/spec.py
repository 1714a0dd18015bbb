"""The policy spec for a `.strategy` file."""

from typing import Any

from ipd_baselines._language.strategy import Strategy


def from_spec(path: str, /, **parameters: Any) -> Strategy:
    """A program in the strategy language: PATH.strategy."""
    return Strategy.from_file(path, parameters)
