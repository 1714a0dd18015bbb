"""The prompts of games that are worded from phrases.toml. Stored runs resume only while these stay."""

import runpy
from pathlib import Path

from ipd_env import Setting, View, make
from ipd_llm_policies import LLMPolicy

from .support import Script, prompt_of, view_of
from .test_any_game import EXAMPLES, LOPSIDED

PINNED = Path(__file__).with_name("worded_games.txt")


def prompts():
    nim = make(runpy.run_path(str(EXAMPLES / "nim.py"))["Nim"]())
    second_seat = view_of("matrix", [2], [1], rounds=5, noise=0.1, setting={"seat": 1}, **LOPSIDED)
    asked = {
        "first seat": (view_of("matrix", rounds=5, **LOPSIDED), {}),
        "second seat": (second_seat, {"reply_format": "json", "reasoning": True, "predict": True}),
        "turns": (View.from_history(Setting(nim.rules.public), [], []), {}),
    }
    return "".join(
        f"=== {name}\n{prompt_of(LLMPolicy(Script(), **options), view)}\n"
        for name, (view, options) in asked.items()
    )


def test_the_wording_is_unchanged():
    assert prompts() == PINNED.read_text(encoding="utf-8")
