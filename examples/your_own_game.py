"""A strategy, a prompt framing and a payoff matrix of your own, with the base install alone."""

from pathlib import Path

import ipd_env
from ipd_benchmarks import tournament, write_report
from ipd_llm_policies import LLMPolicy

stag_hunt = {"R": 4, "S": 0, "T": 3, "P": 2}

Path("wary.strategy").write_text("""
# Hunts the stag unless the partner has stayed away twice in the last five rounds.
if history.opponentDefectCount(5) >= 2 then defect else cooperate end
""")

hunt = {"story": "You and a neighbour go hunting each morning.", "cooperate": "STAG", "defect": "HARE"}


def scripted(messages):
    """Stands in for a model. For a real one, give LLMPolicy a name such as "openai:gpt-4o-mini"."""
    return "STAG"


hunter = LLMPolicy(scripted, framing=hunt, name="scripted hunter")
_, infos = ipd_env.make("ipd", payoffs=stag_hunt, rounds=10).reset(seed=0)
print(hunter.messages(infos["player_0"]["view"])[0].content)

results = tournament(
    ["wary.strategy", hunter, "classics"], payoffs=stag_hunt, rounds=10, noise=0.05, repetitions=4
)
print(results)
print(write_report(results, "stag_hunt.html"))
