"""A player's fingerprint follows its author's code, and not ours."""

from typing import Protocol

import ipd_env
from ipd_env.support import fingerprint


class ReleasedPolicy(Protocol):
    def reset(self, seed): ...
    def act(self, view): ...


class ReleasedAsyncPolicy(Protocol):
    async def act_async(self, view): ...


def player(act, *bases):
    return type("Player", bases, {"act": act})()


def test_docstrings_in_the_protocols_are_no_edit_to_a_player_that_inherits_them():
    released = fingerprint(player(lambda self, view: 0, ReleasedPolicy, ReleasedAsyncPolicy))
    assert fingerprint(player(lambda self, view: 0, ipd_env.Policy, ipd_env.AsyncPolicy)) == released
    assert fingerprint(player(lambda self, view: 1, ipd_env.Policy, ipd_env.AsyncPolicy)) != released
