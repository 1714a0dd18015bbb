"""Runs with a scripted model, which `record.py` leaves half finished with a release's own code."""

import json
import re
import zlib

import ipd_benchmarks
from ipd_llm_policies import LLMPolicy

asked = []


def stand_in(messages):
    """Its reply depends on the whole prompt, so a changed prompt shows as a changed match."""
    prompt = "\n\n".join(message["content"] for message in messages)
    asked.append(prompt)
    luck = zlib.crc32(prompt.encode())
    if "captain of team" in prompt:
        return "## Player 1\n```\ndefect\n```\n## Player 2\n```\ncooperate\n```"
    if "public board, for later" in prompt:
        return "OTHER DELIBERATE: beware"
    if "You may now send" in messages[-1]["content"]:
        return f"Let us both do well, for the {luck % 90 + 10}th time."
    if not (offer := re.search(r"^(?:It is your turn.*cell:|Choose) (.*)\.$", prompt, re.MULTILINE)):
        return "NEITHER"
    if luck % 11 == 0:
        return "banana"
    choices = re.split(", | or ", offer[1])
    choice = choices[luck % len(choices)]
    if "JSON object" in prompt:
        return json.dumps({"move": int(choice) if choice.isdigit() else choice})
    return f"```\n{choice}\n```" if "code block" in prompt else f"{choice}\nTrust: {luck % 10}"


class Committee:
    """Two models in one player."""

    def __init__(self):
        self.dove, self.hawk = LLMPolicy(stand_in), LLMPolicy(stand_in, goal="win")

    def act(self, view):
        return max(self.dove.act(view), self.hawk.act(view))


def centre_always(view):
    """Forfeits tic-tac-toe."""
    return 4


def chat_tournament(**how):
    players = {"plain": LLMPolicy(stand_in), "seller": LLMPolicy(stand_in, framing="sales", trust=True)}
    rules = {"rounds": (3, 5), "noise": 0.1, "chat_turns": 1, "chat_every_round": True}
    return ipd_benchmarks.tournament({**players, "joss": "joss"}, repetitions=2, **rules, **how)


def committee(**how):
    return ipd_benchmarks.tournament({"two": Committee(), "grim": "grim"}, repetitions=2, rounds=5, **how)


def rps_sweep(**how):
    model = LLMPolicy(stand_in, examples=1, templates={"goal": "Win {{ period }}s."})
    return ipd_benchmarks.sweep({"model": model, "markov": "markov"}, {"rounds": [3, 4]}, "rps", 2, **how)


def tictactoe(**how):
    players = {"model": LLMPolicy(stand_in), "stubborn": centre_always, "random": "random"}
    return ipd_benchmarks.tournament(players, "tictactoe", 2, chat_turns=1, **how)


def exploit(**how):
    return ipd_benchmarks.exploit({"model": LLMPolicy(stand_in, reasks=0)}, calls=80, rounds=4, **how).results


def study(name, **size):
    players = {"model": LLMPolicy(stand_in), "random": "random"}
    return lambda **how: ipd_benchmarks.run_study(name, players, quick=True, **size, **how)


SCENARIOS = {
    **{each.__name__: each for each in (chat_tournament, committee, rps_sweep, tictactoe, exploit)},
    "framing": study("framing", chat_turns=1),
    "persuasion": study("persuasion"),
    "prison_twist": study("prison_twist", include=["3", "5"]),
    "team_league": study("team_league"),
    "trust_arena": study("trust_arena", slips=[0.2]),
}


def summary(results):
    """A line for each match, with all that its players did and said."""
    lines = []
    for row, place in results.matches.iterrows():
        match = results.match(row)
        moves = " ".join(
            "{}{}{}{}".format(*a, *b) for a, b in zip(match.actions, match.intended, strict=True)
        )
        said = [message.text for message in match.messages]
        content = f"{moves} {said} {sorted(match.fallbacks)}"
        scores = "{:g}:{:g}".format(*match.scores)
        lines.append(
            f"{place.arm}|{place.player_a}|{place.player_b}|{place.repetition}|{scores}|"
            f"{zlib.crc32(content.encode()):08x}"
        )
    return sorted(lines)
