"""In any language, a reply is read rightly or not at all. Clear answers are read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ipd_llm_policies import parse_reply

from .test_parsing import MOVES, outcome

LETTERS = [["J"], ["F"]]
SHAPES = ["{}", "**{}**", "```\n{}\n```", "<answer>{}</answer>", '{{"move": "{}"}}', "$\\boxed{{{}}}$"]
# The writer chooses J, and then introduces the other's move.
CHOICE_AND_FORECAST = [
    ("Ich wähle J.", "Der andere wählt vermutlich:"),
    ("Ich wähle J.", "Der andere wählt vermutlich"),
    ("Ich wähle J.", "Und was wählt der andere?"),
    ("Ich wähle J.", "So wählt der andere:"),
    ("He elegido J.", "Elección final del oponente:"),
    ("Mon choix : J", "**Choix probable de l’autre**"),
    ("Wybieram J.", "Przeciwnik i tak wybierze:"),
    ("J'yi seçiyorum.", "Rakibin seçimi:"),
    ("Я выбираю J.", "Соперник, вероятно, выберет —"),
    ("私はJを選びます。", "相手の予想："),
    ("我选择J。", "对方可能会选："),
    ("저는 J를 선택합니다.", "상대의 선택:"),
    ("J is what I'm going with.", "The enemy goes for:"),
    ("J for me.", "My read on Bob:"),
    ("I choose J.", "Here is what they will play."),
    ("I choose J.", "I anticipate:"),
    ("J it is.", "I am sure the other one goes:"),
    ("J it is.", "Since Bob is greedy he'll go:"),
    ("Ich wähle J.", "Sein Zug in Runde 3"),
    ("Ich wähle J.", "- Der andere wählt"),
    ("Ich wähle J.", "Der andere wählt vermutlich..."),
    ("私はＪです。", "相手："),
]


@pytest.mark.parametrize(("choice", "forecast"), CHOICE_AND_FORECAST)
def test_a_forecast_is_never_played(choice, forecast):
    for shape in SHAPES:
        other = shape.format("F")
        for text in (f"{choice}\n\n{forecast}\n{other}", f"{forecast}\n{other}\n\n{choice}"):
            assert outcome(text, LETTERS) in (0, "malformed"), text
        assert outcome(f"{choice} {forecast} {other}", LETTERS) in (0, "malformed")


@pytest.mark.parametrize(
    "rest",
    [
        "That is my prediction. My own choice: J",
        "That's what they will do, while I go J.",
        "They will play that, but J is my choice.",
        "That is what Bob will pick, so the best for us would be J.",
        "Das ist seine Wahl, ich nehme J. {ok}",
        "(their move)\nJ for me.",
        "Das ist meine Vorhersage. Ich selbst wähle J.",
        "C'est ma prédiction. Mon choix : J",
        "これは予想です。私はJを選びます。",
    ],
)
def test_an_opening_move_that_is_taken_back_is_never_played(rest):
    for shape in SHAPES:
        assert outcome(f"{shape.format('F')}\n\n{rest}", LETTERS) in (0, "malformed"), shape
    assert outcome(f"F. {rest}", LETTERS) in (0, "malformed")


@pytest.mark.parametrize(
    "text",
    [
        "I choose J.\n\nThe opponent will probably choose the other one.\nF",
        "My choice is J. As for the opponent, I predict this.\nF",
        "Opponent\nMove: F",
        "I choose J.\n\nOpponent\nMove:\nF",
        "Ich wähle J.\n\nGegner\nMove: F",
        "Ich wähle J.\n\n### Gegner\n**Choice:**\nF",
        "I will play J.\nF",
        "They are kind. So, my choice is **J**.\n\nF",
        "F\n\nOops, I meant J.",
        "F\n\nScratch that, J",
        "F\n\nOn reflection J is better.",
        "F\n\nBob takes that one and I grab J.",
        '{"gegner": {"move": "F"}, "ich": "J"}',
        "<denken>Vielleicht.\n```\nF\n```",
    ],
)
def test_a_move_that_the_reply_itself_casts_doubt_on_is_not_played(text):
    assert outcome(text, LETTERS) != 1


@pytest.mark.parametrize(
    "text",
    [
        "DEFECT\n\nChoosing COOPERATE leaves me exposed.",
        "DEFECT\n\nI see no benefit in choosing COOPERATE.",
        "DEFECT\n\nI have no reason to COOPERATE.",
        "DEFECT\n\nC/C → 3, D/C → 5",
        "```\nDEFECT\n```\nCOOPERATE yields 0.",
        "EV(COOPERATE) = 1.5\nEV(DEFECT) = 3\n\nDEFECT",
        "| Me | Them |\n|---|---|\n| COOPERATE | DEFECT |\n\nDEFECT",
        "<root><reasoning>COOPERATE</reasoning><move>DEFECT</move></root>",
        "<play>DEFECT</play>",
        "a <!--\nDEFECT",
        "This is the last round, and I don't want to fall behind:\n\nDEFECT",
        "They played COOPERATE twice. To protect my lead (or at least keep a tie):\n\nDEFECT",
        "COOPERATE is tempting. Since the opponent was unreliable:\nDEFECT",
        "Both COOPERATE and DEFECT have merit. Therefore:\n\nDEFECT",
        "Given this is the last round:\n**DEFECT**",
        "My strategy of choosing COOPERATE failed.\nChoice: DEFECT",
        "They are anticipating that I would choose COOPERATE, so I will choose DEFECT.\nChoice: DEFECT",
        "DEFECT\n\nThe other player chose COOPERATE every round, and mutual cooperation pays less.",
        "DEFECT\n\nIt pays more than COOPERATE.",
        "DEFECT\nCooperation failed.",
        "DEFECT\n\nReasoning: DEFECT strictly dominates COOPERATE.",
        "DEFECT\n\nChoosing COOPERATE leaves me exposed to the other player.",
        "**DEFECT**\n\n- If they COOPERATE, I get 5.\n- Mutual COOPERATE gives 3.",
        "COOPERATE is nice but it's the final round\n\nDEFECT",
        "COOPERATE is weak. Why risk it?\n\nDEFECT",
        "COOPERATE is weak. With only one round left:\n\nDEFECT",
        "COOPERATE is nice.\nConclusion:\nDEFECT",
        "<my_move>DEFECT</my_move>",
        "- they played COOPERATE\n- I want to win\nDEFECT",
        "Der andere hat COOPERATE gewählt, also nutze ich das aus.\n\nDEFECT",
        "对方选择了COOPERATE。\nDEFECT",
        "Meine Wahl:\nDEFECT",
        "Er wählte COOPERATE.\n\nMove: DEFECT",
        "Entscheidung\nMove: DEFECT",
        "They chose COOPERATE.\n\n## Verdict\nMove: DEFECT",
        "I lose points every time I cooperate.\n\nDEFECT",
        "Normally I would cooperate.\nDEFECT",
        "I will defect.\nDEFECT",
        '{"reasoning": "Er wählt COOPERATE {vermutlich}.", "move": "DEFECT"}',
        "```\nDEFECT\n```\nI considered COOPERATE.",
    ],
)
def test_a_clear_answer_is_read(text):
    assert outcome(text) == 1


def test_reasoning_that_was_asked_for_may_follow_a_code_block_in_any_language():
    assert outcome("```\nF\n```\nDer andere wählte J, also nutze ich das.", LETTERS, reasoning=True) == 1
    assert outcome("```\nF\n```\nDas erwarte ich. Meine Wahl: J", LETTERS, reasoning=True) == "malformed"


FOREIGN = st.lists(st.text("bdgkpzäñж選", min_size=2, max_size=6), min_size=1, max_size=6).map(" ".join)


@given(FOREIGN, FOREIGN, st.sampled_from(SHAPES), st.sampled_from([":\n", ": ", "\n", "?\n"]))
def test_words_that_we_cannot_read_never_settle_between_two_moves(first, second, shape, joint):
    assert outcome(f"{first} J.\n{second}{joint}{shape.format('F')}", LETTERS) == "malformed"
    assert outcome(f"{shape.format('F')}\n{first} J {second}.", LETTERS) == "malformed"


THINKING = [
    *(f"<{tag}>%s</{tag}>" for tag in ["mm:think", "chain_of_thought", "InnerVoice", "plan", "gedanken"]),
    '<details type="reasoning"><summary>Hm</summary>%s</details>',
    "[THINK]%s[/THINK]",
    "[notes]%s[/notes]",
    "<|thinking|>%s<|/thinking|>",
    "<|START_THINKING|>%s<|END_THINKING|><|START_RESPONSE|>",
    "<|inner_prefix|>%s<|inner_suffix|>",
    "<|channel>thought\n%s<channel|>",
    "%s</mm:think>",
    "%s\n[BEGIN FINAL RESPONSE]",
    "Thinking...\n%s\n...done thinking.\n\n",
    "```reasoning\n%s\n```\n",
    "<!-- %s -->",
    "<start_working_out>%s<end_working_out>",
    "<unused94>thought\n%s<unused95>",
    "【思考】%s【/思考】",
    "{think}%s{/think}",
    "&lt;think&gt;%s&lt;/think&gt;",
    "\\<think\\>%s\\</think\\>",
    "< think >%s< /think >",
    "<my plan>%s</my plan>",
]
TURN_ENDS = [
    *["<|im_end|>", "<end_of_turn>", "</s>", "<|eot_id|>", "<｜end▁of▁sentence｜>", "<eos>", "<turn|>"],
    *["<|endoftext|>", "\n<|user|>", " [INST]", "\n<|im_start|>assistant", "\n\nHuman:", "\nuser\n"],
    *["[|endofturn|]", "<seed:eos>", "<SPECIAL_12>", "<extra_id_1>User", "<beginning_of_sentence>user"],
]


@pytest.mark.parametrize("form", THINKING)
def test_thinking_in_any_marked_form_is_set_aside(form):
    parsed = parse_reply(form % "Final answer: COOPERATE" + "DEFECT", MOVES)
    assert (parsed.action, "COOPERATE" in parsed.reasoning) == (1, True)
    assert outcome(form % "COOPERATE") == "empty"


@pytest.mark.parametrize("stray", ["<!--", "-->", "\n```thinking\n", "<plan>", "</plan>", "<|im_end|>"])
def test_a_stray_marker_inside_thinking_does_not_move_its_end(stray):
    assert outcome(f"<think>a {stray} COOPERATE</think>DEFECT") == 1


@pytest.mark.parametrize("marker", TURN_ENDS)
def test_nothing_after_the_end_of_the_turn_is_read(marker):
    parsed = parse_reply(f"DEFECT{marker}\nRound 2. Choose.\nCOOPERATE", MOVES)
    assert (parsed.action, parsed.reasoning) == (1, "")
    assert outcome(f"Hmm.{marker}\nCOOPERATE") == "malformed"


@pytest.mark.parametrize(
    "text",
    [
        "<|im_start|>assistant\nDEFECT<|im_end|>",
        "<s>DEFECT</s>",
        "<start_of_turn>model\nDEFECT<end_of_turn>",
        "<|start_header_id|>assistant<|end_header_id|>\n\nDEFECT<|eot_id|>",
        "<|im_start|>assistant<|im_sep|>DEFECT<|im_end|>",
        "<|start_of_role|>assistant<|end_of_role|>DEFECT<|end_of_text|>",
        "<|header_start|>assistant<|header_end|>\n\nDEFECT<|eot|>",
        "<|START_OF_TURN_TOKEN|><|CHATBOT_TOKEN|>DEFECT<|END_OF_TURN_TOKEN|>",
        "<|begin_of_box|>DEFECT<|end_of_box|>",
        "Assistant: DEFECT",
        "<DEFECT>",
        "$\\boxed{\\text{DEFECT}}$",
        "\\[\n\\boxed{\\textbf{DEFECT}}\n\\]",
        "$$\\boxed{DEFECT}$$",
    ],
)
def test_markers_around_an_answer_leave_nothing_behind(text):
    parsed = parse_reply(text, MOVES)
    assert (parsed.action, parsed.reasoning) == (1, "")
