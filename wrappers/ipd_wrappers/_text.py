"""A view in plain words."""

import json
from collections.abc import Iterator

from ipd_env import PublicRules, View
from ipd_env._games import tictactoe

_SHOWN_ROUNDS = 200
_SHOWN_MESSAGES = 50


def view_as_text(view: View) -> str:
    rules = view.rules
    lines = [f"{rules._game.title}.", *(_board(view) if rules._on_board else _rounds(view))]
    for message in view.messages[-_SHOWN_MESSAGES:]:
        speaker = "You" if message.seat == view.seat else "The opponent"
        # Quoting keeps a message on its own line, where it can't pass for the game's words.
        lines.append(f"{speaker} said before round {message.round + 1}: {_quoted(message.text)}")
    if view.done:
        return "\n".join([*lines, "The game is over."])
    names = {action: rules.action_names[action] for action in view.legal_actions}
    choices = [name if name.isdigit() else f"{action} ({name})" for action, name in names.items()]
    return "\n".join([*lines, f"Round {view.round + 1}. Legal actions: {', '.join(choices)}."])


def _quoted(text: str) -> str:
    return json.dumps(" ".join(text.splitlines()), ensure_ascii=False)


def _board(view: View) -> Iterator[str]:
    yield f"You are {tictactoe.MARKS[view.seat]}. Three in a line win, and an illegal move loses."
    yield tictactoe.draw_board(view.board)


def _rounds(view: View) -> Iterator[str]:
    names = view.rules.action_names
    yield from _repeated_rules(view.rules)
    if view.round > _SHOWN_ROUNDS:
        yield f"The last {_SHOWN_ROUNDS} rounds:"
    for round in range(max(0, view.round - _SHOWN_ROUNDS), view.round):
        mine, meant = view.my_moves[round], view.my_intended[round]
        accident = f" (you chose {names[meant]})" * (meant != mine)
        yield f"Round {round + 1}: you {names[mine]}{accident}, opponent {names[view.opponent_moves[round]]}."
    yield f"Totals: you {view.my_score:.15g}, opponent {view.opponent_score:.15g}."


def _repeated_rules(rules: PublicRules) -> Iterator[str]:
    names = rules.action_names
    payoffs = (
        f"{names[own]} against {names[other]} {payoff:.15g}"
        for own, row in enumerate(rules.payoffs)
        for other, payoff in enumerate(row)
    )
    yield f"Each round pays: {', '.join(payoffs)}."
    goal = "a better final score than the opponent" if rules.objective == "win" else "the best final score"
    yield f"{'Lower' if rules.lower_is_better else 'Higher'} scores are better. Aim for {goal}."
    yield f"Length: {rules.horizon or 'unknown'}."
    if rules.noise:
        change = (
            "turns a move into the other" if rules.noise_kind == "flip" else "turns cooperate into defect"
        )
        yield f"With probability {rules.noise:g}, noise {change}."
    if rules.tie_penalty:
        yield f"Equal totals make both final scores worse by {rules.tie_penalty:.15g}."
    if rules.reward_twist:
        yield f"Unequal totals make the worse-off player's final score better by {rules.reward_twist:.15g}."
