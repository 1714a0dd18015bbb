"""Digests of what players say of themselves and send. Stored runs resume only while these stay the same.

released_prompts.json is this file's output under the first release, commit 81695bb. Never record it anew.
"""

import asyncio
import hashlib
import json

import ipd_env
from ipd_env import Identity, Notice, Setting, View
from ipd_llm_policies import LLMPolicy, Reply

WELL = {"story": "Two farms share a café’s well in {game}.", "cooperate": "RATION", "defect": "DRAIN"}
EVERY_VARIABLE = """
{{ [rules.game, rules.payoffs, on_board, story, other, period, unit, amount(1), amount(2.5), percent(0.1),
labels, listed, choices, outcomes, goal, persona, examples, example_totals, names, notices, round, done,
shows_history, rounds_left_out, events, my_score, other_score, marks, board, messages_left, message_limit,
reply_format, reasoning, trust] }}"""

RULES = {
    "plain": ("ipd", {"rounds": 3}),
    "one round": ("ipd", {"rounds": 1, "objective": "win", "payoffs": "prison"}),
    "twist": ("ipd", {"preset": "prison_twist", "rounds": 2, "chat_turns": 2}),
    "slips": ("ipd", {"rounds": (2, 3), "noise": 0.5, "noise_kind": "slip", "tie_penalty": 1.5}),
    "hidden": ("ipd", {"rounds": 2, "hide_horizon": True, "chat_turns": 1, "chat_every_round": True}),
    "stopping": ("ipd", {"stop_probability": 0.6, "noise": 0.25, "reward_twist": 1}),
    "stag hunt": ("ipd", {"rounds": 2, "stop_probability": 0.1, "payoffs": {"R": 4, "S": 0, "T": 3, "P": 2}}),
    "rps": ("rps", {"rounds": 7}),
    "hidden rps": ("rps", {"rounds": 2, "hide_horizon": True, "chat_turns": 1}),
    "tictactoe": ("tictactoe", {"chat_turns": 1}),
}
ANY_GAME = {
    "default": {},
    "json": {"reply_format": "json", "reasoning": True, "trust": True, "strict": True, "order": "reversed"},
    "block": {"reply_format": "code_block", "reasoning": True, "history": 1, "show_names": True, "reasks": 1},
    "taught": {"examples": 2, "goal": "win", "order": "per_match", "persona": "You are a wary diplomat."},
    "sampled": {
        "temperature": 0,
        "top_p": 0.5,
        "max_tokens": 9,
        "thinking": "low",
        "extra_body": {"top_k": 3},
    },
    "templates": {
        "templates": {"goal": EVERY_VARIABLE, "chat": '{% include "built_in/chat" %}!'},
        "examples": 1,
    },
    "no system": {"templates": {"system": ""}, "send_seed": False, "timeout": 5, "message_limit": 4},
}
TWO_MOVES = {
    "sales": {"framing": "sales", "persona": "always_cheater", "history": "none", "fallback": "defect"},
    "research": {"framing": "research", "persona": "occasional_cheater", "order": "fixed", "trust": True},
    "creators": {"framing": "creators", "examples": 1, "example_totals": "final", "set_aside_thinking": True},
    "well": {"framing": WELL},
    "seasons": {"framing": {**WELL, "other": "Ann", "period": "season", "gain_unit": "sacks"}},
}


class Recorder:
    """A journal that answers by itself, with a first reply that now and then needs a re-ask."""

    def __init__(self):
        self.calls = []

    async def call(self, key, request, send):
        self.calls.append([key.round, key.phase, key.attempt, request.digest])
        is_invalid = (key.round, key.phase, key.attempt) == (1, "move", 0)
        return Reply("banana" if is_invalid else request.example_reply)


def record(game, rules, options):
    player = LLMPolicy("compatible:m@http://127.0.0.1:1/v1", **options)
    player.journal = Recorder()
    env = ipd_env.make(game, **rules)
    ipd_env.play(env, player, player, seed=3)
    notices = (Notice("eve", "Beware.", about="bob", claim="cheated"), Notice("bob", "Hi"))
    view = View.from_history(Setting(env.rules.public, opponent=Identity("bob"), notices=notices), [], [])
    asyncio.run(player.ask("Who leads?", phase="probe", view=view))
    asyncio.run(player.decide_once(view, note="Take care."))
    identity = [player.name, player.describe(), player.options]
    return " ".join(
        hashlib.sha256(json.dumps(part).encode()).hexdigest()[:12]
        for part in (identity, player.journal.calls)
    )


def records(rules_name):
    game, rules = RULES[rules_name]
    players = {**ANY_GAME, **TWO_MOVES} if game == "ipd" else ANY_GAME
    return {name: record(game, rules, options) for name, options in players.items()}


if __name__ == "__main__":
    print(json.dumps({name: records(name) for name in RULES}, indent=1))
