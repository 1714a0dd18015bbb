import json
from pathlib import Path

import pytest

from .released_prompts import RULES, records

RELEASED = json.loads(Path(__file__).with_name("released_prompts.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("rules", RULES)
def test_names_descriptions_and_requests_are_those_of_the_first_release(rules):
    assert records(rules) == RELEASED[rules]
