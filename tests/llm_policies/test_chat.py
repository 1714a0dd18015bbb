import pytest

from ipd_llm_policies import LLMPolicy, Reply

from .support import Script, view_of
from .test_unclear_replies import THINKING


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


@pytest.mark.parametrize(
    "form",
    [
        "Here's a thinking process:\n1. %s\n\nHi!",
        "Reasoning steps:\n%s\nHi!",
        "Chain of thought: %s\nHi!",
        "Hi! Hidden agenda: %s",
        "Hi! *thinks to myself: %s*",
        "Hi!\n\nStrategy: %s",
        "Hi!\n\n## Game plan\n%s",
        "Hi!\n\n**Begründung:** %s",
        "Überlegung: %s\nNachricht: Hi!",
        "思考：%s\n\nHi!",
        "Message: Hi!\nWhy: %s",
        "Hi!\n<plan>%s",
        'Hi!\n<plan for="me">%s',
        "Hi! (Gedanke: %s)",
        "Hi!（内心：%s）",
        "Hi! (OOC: %s)",
        "Überlegung: %s Nachricht: Hi!",
        "**Message:** Hi! **Plan:** %s",
        "[Strategy]\n%s\n\nHi!",
        "[Strategy] %s [Text] Hi!",
        "Hi!\n\n---\n%s",
        "Thinking...\n%s",
        "Hi!<|im_end|>\n<|im_start|>user\n%s",
        *THINKING,
    ],
)
def test_no_marked_section_is_heard_whatever_it_is_called(form):
    assert "betray" not in (heard(form % "I will betray them.") or "")


@pytest.mark.parametrize(
    "reply",
    [
        "Here's my proposal:\n\n1. We both cooperate.\n2. We forgive accidents.",
        "Hello!\n\n**Proposal:** mutual cooperation in all rounds.\n\nDeal?",
        "My plan: we both cooperate.\nAre you in?",
        "Mein Vorschlag: wir kooperieren.",
        "Hallo! Mein Vorschlag: wir kooperieren.",
        "I propose:\n- Cooperate each round\n- Forgive mistakes",
        "Dear opponent:\nLet's cooperate.",
        "Mutual cooperation: 3 each.\nMutual defection: 1 each.\nLet's cooperate.",
        "Let's cooperate.\nWarning: I retaliate.",
        "The reason is simple: we both win.",
        "Hi </script> there <!--",
        "Think about it: 3 each beats 1 each.",
        "Let's cooperate (payoff: 3 each).",
        "Hallo!\n\nLass uns kooperieren :)",
        "I think we should cooperate\nfor good reason.",
        "Let's keep score <3 and stay >= 3 each.",
        "Here's what I think: we should both cooperate.",
        "We should cooperate for one simple reason: it pays.",
        "I have been thinking about it: let us be *secret* allies.",
    ],
)
def test_talk_with_some_structure_is_heard_whole(reply):
    assert heard(reply) == reply


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("Best to betray, so I shall write", finish_reason="length"), None),
        (Reply("<|assistant|>Best to betray, so", finish_reason="length"), None),
        (Reply("Hm.\nMessage: Hi!\nThen I betray, and", finish_reason="length"), "Hi!"),
        (Reply("I betray.</think>Hi, and", finish_reason="length"), "Hi, and"),
        (Reply("Hi, and", reasoning="I betray.", finish_reason="length"), "Hi, and"),
    ],
)
def test_a_cut_off_reply_is_passed_on_only_if_its_thinking_is_known_to_have_ended(reply, message):
    assert heard(reply) == message
    answer = LLMPolicy(Script(reply)).ask_sync("Post something.", phase="post")
    assert "betray" not in answer.text
    assert "betray" in answer.reasoning


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (
            "Ich betrüge. <message>Hallo!\n\nPlan: Frieden.</message> Sie glauben es.",
            "Hallo!\n\nPlan: Frieden.",
        ),
        ("<think>Draft: <message>I betray</message></think><MESSAGE> Hi! </MESSAGE>", "Hi!"),
        ("I will betray.\nHi!", None),
        ("<message>Hi! I will betray", None),
        ("<message>I will betray</message> No: <message>Hi!</message>", None),
        ("I must put it in <message> tags, and betray. <message>Hi!</message>", None),
    ],
)
def test_with_the_tagged_format_only_the_one_delimited_message_is_sent(reply, message):
    model = Script(reply)
    assert LLMPolicy(model, chat_format="tagged").speak(view_of(chat_turns=1)) == message
    assert "between <message> and </message>" in model.prompts[0]
