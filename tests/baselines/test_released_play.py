"""Every player of the first release still makes the same moves for a seed, and describes itself alike."""

import json
from pathlib import Path

import pytest

from tests.baselines.released_play import digest

RELEASED = json.loads(Path(__file__).with_name("released_play.json").read_text("utf-8"))


@pytest.mark.parametrize("game", RELEASED)
def test_seeded_play_is_as_released(game):
    assert {spec: digest(spec, game) for spec in RELEASED[game]} == RELEASED[game]
