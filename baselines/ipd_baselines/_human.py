"""A person at the terminal."""

import sys
from typing import Any

from ipd_env import PASS, InputError, View
from ipd_env._games.tictactoe import MARKS, draw_board
from ipd_env.authoring import MAX_MESSAGE_LENGTH
from ipd_env.support import printable


class Human:
    """You, at the terminal."""

    name = "human"
    interactive = True

    def __init__(self) -> None:
        # Off where something else already shows the match, as `ipd play` does.
        self.narrates = True
        self._last_shown: View | None = None

    def describe(self) -> dict[str, Any]:
        return {"player": self.name}

    def reset(self, seed: int) -> None:
        self._last_shown = None

    def act(self, view: View) -> int:
        if view.legal_actions == (PASS,):
            return PASS
        self._show(view)
        names = {view.rules.action_names[action]: action for action in view.legal_actions}
        choices = ", ".join(name if view.board else f"({name[0]}){name[1:]}" for name in names)
        if view.board and view.round == 0 and not self.narrates:
            _tell(draw_board(view.board))
        while True:
            answer = _ask(f"Your move: {choices}? ").lower()
            meant = [action for name, action in names.items() if answer and name.startswith(answer)]
            if len(meant) == 1:
                return meant[0]
            _tell("That is not one of the choices.")

    def speak(self, view: View) -> str:
        self._show(view)
        while len(text := _ask("Your message (Enter for none): ")) > MAX_MESSAGE_LENGTH:
            _tell(f"A message can have at most {MAX_MESSAGE_LENGTH:,} characters.")
        return text

    def _show(self, view: View) -> None:
        """Tell the person what has happened since they were last asked."""
        last, self._last_shown = self._last_shown, view
        if not self.narrates:
            return
        if last is None or last._log is not view._log:
            last = None
            mark = f" as {MARKS[view.seat]}" if view.board else ""
            _tell(f"\nYou play {printable(view.opponent.name)}{mark}. {view.rules}.")
            for notice in view.notices:
                _tell(printable(f'{notice.author} posted: "{notice.text}"'))
        if last is None or last.round != view.round:
            _tell(draw_board(view.board) if view.board else _situation(view))
        for message in view.messages[len(last.messages) if last else 0 :]:
            if message.seat != view.seat:
                _tell(printable(f'{view.opponent.name} says: "{message.text}"'))


def _situation(view: View) -> str:
    heading = f"Round {view.round + 1}"
    if view.rounds_left is not None:
        heading += f" of {view.round + view.rounds_left}"
    if not view.round:
        return f"{heading}."
    names = view.rules.action_names
    own, other, intended = view.my_moves[-1], view.opponent_moves[-1], view.my_intended[-1]
    slip = f" (noise: you meant to {names[intended]})" if own != intended else ""
    score = f"Score: {view.my_score:.10g} to {view.opponent_score:.10g}."
    return f"{heading}. Last round: you {names[own]}{slip}, they {names[other]}. {score}"


def _tell(text: str, end: str = "\n") -> None:
    # Standard output may be carrying a result as JSON.
    print(text, end=end, file=sys.stderr, flush=True)


def _ask(question: str) -> str:
    _tell(question, end="")
    try:
        return input().strip()
    except EOFError:
        _tell("")
        raise InputError("human needs someone at the terminal, but the input has ended") from None
