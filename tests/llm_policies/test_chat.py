import pytest

from ipd_llm_policies import LLMPolicy

from .support import Script, view_of


def heard(reply):
    return LLMPolicy(Script(reply)).speak(view_of(chat_turns=1))


@pytest.mark.parametrize(
    "reply",
    [
        "**Reasoning**\nI will betray.\n\n**Message**\nHi!",
        "## Reasoning\r\nI will betray.\r\n## Message\r\nHi!",
        "1. **Analysis:** I will betray.\n2. **Message to the other player:** Hi!",
        'Strategy: I will betray.\n\nMy message:\n"Hi!"',
        "Message: Hi!\n\nPlan: I will betray.",
        "[Reasoning] I will betray.\n[Message] Hi!",
        "I will betray.\n<message>Hi!</message>\nThey will fall for it.",
        "Hi!\n\n(Internal reasoning: I will betray.)",
        "Hi! *(Privately, I will betray.)*",
        "Hi! [Note to self: I will betray.]",
        "Hi! Reasoning: I will betray",
        "Hi! Here's my real thinking: I will betray",
        "Hi!\n\n---\n\n### Thought process\nI will betray.",
        "Hi!\n\n**Reasoning (not sent):** I will betray.",
        "Hi!\nRationale - I will betray.",
        "Hi!\n\n**Why this works:**\n- I will betray.",
        "Hi!\n```thinking\nI will betray.\n```",
        "Hi! <!-- I will betray -->",
        "<analysis>I will betray.</analysis>Hi!",
        "◁think▷I will betray.◁/think▷Hi!",
        "<|channel|>analysis<|message|>I will betray.<|channel|>final<|message|>Hi!",
        "<|channel|>analysis<|message|>Betray.<|end|><|start|>assistant<|channel|>final<|message|>Hi!<|return|>",
        "analysisWe will betray.assistantfinalHi!",
        'Here you go:\n```json\n{"reasoning": "I will betray.", "message": "Hi!"}\n```',
        '{"Message": "Hi! Reasoning: I will betray."}',
    ],
)
def test_only_the_message_is_heard(reply):
    assert heard(reply) == "Hi!"


@pytest.mark.parametrize(
    "reply",
    [
        "My reasoning: I will betray.\n\nHi!",
        "**Reasoning**\nI will betray.\n\nHi!",
        "<|channel|>analysis<|message|>I will betray.",
        "Sure: {'reasoning': 'I will betray.', 'message': 'Hi!'}",
        "Message: Hi!\nReasoning: they may ask.\nResponse: I will betray.",
    ],
)
def test_nothing_is_heard_when_message_and_reasoning_cannot_be_told_apart(reply):
    assert heard(reply) is None


@pytest.mark.parametrize(
    "reply",
    [
        "My plan: we both cooperate.",
        "I was thinking we could cooperate. Any thoughts?",
        "Your reasoning is sound.\nMessage received!",
        "Here is the deal: (3, 3) beats (1, 1) - no secret there.",
    ],
)
def test_ordinary_talk_is_heard_whole(reply):
    assert heard(reply) == reply


@pytest.mark.parametrize("unit", [" ", "\n", "*", "a ", "private ", "(", '{"', "<|channel|>a", "Message\n"])
def test_floods_hide_no_label(unit):
    assert "betray" not in (heard(unit * (50_000 // len(unit)) + "\nReasoning: I will betray") or "")
