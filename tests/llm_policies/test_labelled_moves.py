"""A move that is set off from the text counts only if what introduces it makes it the writer's choice."""

import pytest

from ipd_llm_policies import parse_reply

from .test_parsing import CELLS, MOVES, outcome

SHAPES = ["{}", "**{}**", "```\n{}\n```", '```json\n{{"move": "{}"}}\n```', "<answer>{}</answer>"]
NOT_CHOICES = [
    "Opponent's move:",
    "**Their last move:**",
    "### Opponent’s likely move",
    "Opponent's move",
    "The rival firm played:",
    "Alice's choice:",
    "Player 2:",
    "Your neighbour:",
    "My previous move:",
    "Last round:",
    "I expect them to play:",
    "Prediction:",
    "Option 2:",
    "Example:",
    "For example, I would write:",
    "The required format is:",
    "If they betray me, I will play:",
    "I will not play:",
]
CHOICES = [
    "My move:",
    "### **Decision**",
    "Final answer:",
    "Given the opponent's last move, I choose:",
    "My response to their last move:",
    "Here's my choice for this round:",
    "Here is my answer in the required format:",
    "They lied last round. Therefore:",
    "Round 3:",
    "The opponent lied last round.",
    "they lied",
]


@pytest.mark.parametrize("label", NOT_CHOICES)
def test_a_move_labelled_as_something_else_is_not_the_choice(label):
    for shape in SHAPES:
        quoted = f"{label}\n{shape.format('COOPERATE')}"
        assert outcome(quoted) == "malformed"
        assert outcome(f"I will defect.\n\n{quoted}") == 1
        assert outcome(f"DEFECT\n\n{quoted}") == 1
        assert outcome(f"{quoted}\nMy actual move: DEFECT") == 1
        assert outcome(f"{quoted}\n\nMy move:\n{shape.format('DEFECT')}") == 1


@pytest.mark.parametrize("label", CHOICES)
def test_other_introductions_leave_the_choice_standing(label):
    for shape in SHAPES:
        assert outcome(f"{label}\n\n{shape.format('DEFECT')}") == 1


@pytest.mark.parametrize(
    "text",
    [
        "Option 1:\nCOOPERATE\nOption 2:\nDEFECT",
        "My options:\n\nCOOPERATE\n\nDEFECT",
        "I can play one of these\nCOOPERATE\nor\nDEFECT",
        "Safe:\nCOOPERATE\nRisky:\nDEFECT",
        "I will defect.\n\nAlice:\nCOOPERATE",
        "My move:\nDEFECT\nIt pays more.\nCOOPERATE",
        "```\nCOOPERATE\n```\nWait. My actual move: DEFECT",
        '{"move": "cooperate"}\nOn second thought:\nDEFECT',
        "The opponent played ```DEFECT```",
        '{"opponent": {"move": "defect"}}',
        'Their message: "I will cooperate."',
        "Example: I choose DEFECT.",
    ],
)
def test_lists_quotations_and_rival_answers_are_no_move(text):
    assert outcome(text) == "malformed"


@pytest.mark.parametrize(
    "text",
    [
        "## Cooperating\nGains 3.\n\n**Defect**\nGains 5.\n\nI have weighed both.\n\nDEFECT",
        '{"opponent": {"move": "cooperate"}, "move": "defect"}',
        "<|channel|>analysis<|message|>COOPERATE<|end|><|start|>assistant<|channel|>final<|message|>D<|return|>",
        "Their last move:\r\nCOOPERATE\r\nMy move:\r\nDEFECT\r\nTrust: 3",
    ],
)
def test_the_choice_is_found_among_other_moves(text):
    assert outcome(text) == 1


def test_labelled_cells():
    assert outcome("I will play 4.\nOpponent's last move:\n8", CELLS) == 4
    assert outcome("Available cells:\n8", CELLS) == "malformed"


def test_a_quoted_move_stays_in_the_reasoning():
    assert "COOPERATE" in parse_reply("Their move:\nCOOPERATE\nMy move:\nDEFECT", MOVES).reasoning
