"""What templates are given: plain data, made from the view and the player's options and nothing else."""

import json
from collections.abc import Sequence
from itertools import permutations
from typing import Any

from ipd_env import Match, PublicRules, View
from ipd_env._games import dilemma, tictactoe
from ipd_env.authoring import named_key, uniform
from ipd_env.support import printable
from ipd_llm_policies._options import Options
from ipd_llm_policies._prompts.examples import example_games
from ipd_llm_policies._prompts.framings import FRAMINGS, Framing

MAX_NOTICES = 100
_NAME_CHARS = 100


def framing_of(options: Options) -> Framing:
    return FRAMINGS[options.framing] if isinstance(options.framing, str) else options.framing


def move_labels(rules: PublicRules, framing: Framing) -> list[str]:
    """The word for each action."""
    if rules.game == "ipd":
        return [framing.cooperate, framing.defect]
    return [name.upper() for name in rules.action_names[: tictactoe.CELLS]]


def build_context(view: View, options: Options, seed: int) -> dict[str, Any]:
    rules, framing = view.rules, framing_of(options)
    labels = move_labels(rules, framing)
    unit = framing.loss_unit if rules.lower_is_better else framing.gain_unit
    in_rules, in_question = _orders(view, options.order, seed, len(labels))
    shown = {"all": view.round, "none": 0}.get(str(options.history), options.history)
    first_shown = max(0, view.round - int(shown))

    def amount(value: float) -> str:
        return f"{_number(value)} {unit.removesuffix('s') if abs(value) == 1 else unit}"

    return {
        "rules": rules,
        "on_board": rules._on_board,
        "story": framing.story.replace("{game}", _true_name(rules)),
        "other": framing.other,
        "period": framing.period,
        "unit": unit,
        "amount": amount,
        "percent": lambda share: f"{share * 100:.10g}%",
        "labels": labels,
        "listed": [labels[action] for action in in_rules],
        "choices": [labels[action] for action in in_question if action in view.legal_actions],
        "outcomes": []
        if rules._on_board
        else [_outcome(rules, labels, a, b) for a in in_rules for b in in_rules],
        "goal": options.goal or rules.objective,
        "persona": options.persona,
        "examples": [
            _example(match, view.seat, labels) for match in example_games(rules, view.seat, options.examples)
        ],
        "example_totals": options.example_totals,
        "names": [_quote(who.name, _NAME_CHARS) for who in (view.me, view.opponent)] * options.show_names,
        "notices": _notices(view, options),
        "round": view.round + 1,
        "done": view.done,
        "shows_history": shown != 0 or options.history == "all",
        "rounds_left_out": first_shown,
        "events": _events(view, labels, first_shown, options.message_limit),
        "my_score": view.my_score,
        "other_score": view.opponent_score,
        "marks": tictactoe.MARKS[:: -1 if view.seat else 1],
        "board": tictactoe.draw_board(view.board) if rules._on_board else "",
        "messages_left": view.messages_left,
        "message_limit": options.message_limit,
    }


def _number(value: float) -> str:
    return f"{value + 0.0:.15g}"


def _quote(text: str, limit: int) -> str:
    """One line in quotes, which the text can't close."""
    return printable(json.dumps(text if len(text) <= limit else text[:limit] + "…", ensure_ascii=False))


def _true_name(rules: PublicRules) -> str:
    if rules.game != "ipd":
        return rules._game.title.lower()
    worth = {name: rules._scoring.sign * value for name, value in dilemma.to_named(rules.payoffs).items()}
    is_dilemma = worth["T"] > worth["R"] > worth["P"] > worth["S"]
    return "the iterated prisoner's dilemma" if is_dilemma else "a repeated game"


def _orders(view: View, order: str, seed: int, count: int) -> tuple[Sequence[int], Sequence[int]]:
    """The order of the moves in the rules, which holds for a match, and in this round's question."""
    if order in ("fixed", "reversed"):
        actions = range(count)[:: -1 if order == "reversed" else 1]
        return actions, actions
    key, step = named_key("order", seed), view.round * (order == "balanced")
    if view.rules._on_board:
        return range(count), sorted(range(count), key=lambda cell: uniform(key, step, cell))
    orders = list(permutations(range(count)))
    return orders[key % len(orders)], orders[(key + step) % len(orders)]


def _outcome(rules: PublicRules, labels: list[str], mine: int, theirs: int) -> dict[str, Any]:
    payoffs = rules.payoffs
    return {
        "mine": labels[mine],
        "theirs": labels[theirs],
        "i_get": payoffs[mine][theirs],
        "they_get": payoffs[theirs][mine],
    }


def _events(view: View, labels: list[str], first_shown: int, limit: int) -> list[dict[str, Any]]:
    """Messages and rounds in the order that they happened, so that each prompt extends the one before."""
    events: list[dict[str, Any]] = [
        {
            "kind": "message",
            "round": said.round + 1,
            "is_mine": said.seat == view.seat,
            "text": _quote(said.text, limit),
        }
        for said in view.messages
        if said.round >= first_shown or not view.rules.chat_every_round
    ]
    played = zip(
        *(moves[first_shown:] for moves in (view.my_moves, view.opponent_moves, view.my_intended)),
        strict=True,
    )
    for round, (mine, theirs, intended) in enumerate(played, first_shown + 1):
        if not view.rules._on_board:
            outcome = _outcome(view.rules, labels, mine, theirs)
            events.append({"kind": "round", "round": round, "intended": labels[intended], **outcome})
        elif (cell := min(mine, theirs)) != tictactoe.PASS:
            events.append({"kind": "mark", "round": round, "is_mine": cell == mine, "cell": cell})
    return sorted(events, key=lambda event: event["round"])


def _notices(view: View, options: Options) -> list[dict[str, str]]:
    roles = {view.opponent.name: framing_of(options).other, view.me.name: "you"}

    def who(name: str) -> str:
        return _quote(name, _NAME_CHARS) if options.show_names else roles.get(name, "someone else")

    return [
        {
            "author": who(notice.author),
            "about": notice.about and who(notice.about),
            "claim": notice.claim and _quote(notice.claim, _NAME_CHARS),
            "text": _quote(notice.text, options.message_limit),
        }
        for notice in view.notices[-MAX_NOTICES:]
    ]


def _example(match: Match, seat: int, labels: list[str]) -> dict[str, Any]:
    turn = -1 if seat else 1
    if match.rules._on_board:
        moves = [f"{tictactoe.MARKS[round % 2]} {min(pair)}" for round, pair in enumerate(match.actions)]
    else:
        moves = ["/".join(labels[action] for action in pair[::turn]) for pair in match.actions]
    return {
        "moves": moves,
        "raw": match.raw_scores[::turn],
        "final": match.scores[::turn],
        "result": {None: "draw", seat: "win"}.get(match.winner, "loss"),
    }
