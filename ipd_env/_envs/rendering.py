"""A match as text or as a picture. Neither depends on a hidden length."""

import colorsys

import numpy as np
from numpy.typing import NDArray

from ipd_env._match.view import View
from ipd_env._support.printable import printable

_SHOWN_ROUNDS = 40
_COLOURS = np.array([(0, 114, 178), (213, 94, 0), (0, 158, 115)], np.uint8)  # Okabe-Ito: colour-blind safe
_PAPER = 245


def text(view: View) -> str:
    lines = [f"{view.rules.definition.title}, after round {view.round}{' (over)' if view.done else ''}"]
    names = [printable(view.me.name), printable(view.opponent.name)]
    lines += [f'{names[said.seat]}: "{printable(said.text)}"' for said in view.messages[-4:]]
    if (game := view.rules.turns) and (state := view.state):
        return "\n".join([*lines, printable(game.describe(state.position), keep="\n")])
    seats = zip(
        names, (view.my_moves, view.opponent_moves), (view.my_score, view.opponent_score), strict=True
    )
    for seat, (name, moves, score) in enumerate(seats):
        symbols = view.rules.definition.symbols_of(seat)
        recent = "".join(symbols[move] for move in moves[-_SHOWN_ROUNDS:])
        lines.append(
            f"{name:<{max(map(len, names))}}  {'…' * (view.round > _SHOWN_ROUNDS)}{recent}  {score:g}"
        )
    return "\n".join(lines)


def image(view: View) -> NDArray[np.uint8]:
    game = view.rules.turns
    return _board_image(view, game.board_columns) if game and game.board_columns else _history_image(view)


def _colour(move: int) -> NDArray[np.uint8]:
    """Past the safe colours, hues a golden angle apart."""
    if move < len(_COLOURS):
        return np.asarray(_COLOURS[move])
    return (255 * np.array(colorsys.hsv_to_rgb(move * 0.381966 % 1, 0.55, 0.85))).astype(np.uint8)


def _history_image(view: View, side: int = 16) -> NDArray[np.uint8]:
    """A row of squares for each seat, coloured by move."""
    pixels = np.full((2 * side, _SHOWN_ROUNDS * side, 3), _PAPER, np.uint8)
    for row, moves in enumerate((view.my_moves, view.opponent_moves)):
        for column, move in enumerate(moves[-_SHOWN_ROUNDS:]):
            top, left = row * side, column * side
            pixels[top + 1 : top + side - 1, left + 1 : left + side - 1] = _colour(move)
    return pixels


def _board_image(view: View, columns: int, side: int = 64) -> NDArray[np.uint8]:
    y, x = np.abs(np.mgrid[:side, :side] - (side - 1) / 2) / side
    shapes = ((abs(x - y) < 0.07) & (x + y < 0.62), abs(np.hypot(x, y) - 0.29) < 0.05)
    tiles = np.full((len(view.board), side, side, 3), _PAPER, np.uint8)
    tiles[:, np.maximum(x, y) > 0.48] = 120
    for cell, seat in enumerate(view.board):
        if seat is not None:
            tiles[cell, shapes[seat]] = _COLOURS[seat]
    return tiles.reshape(-1, columns, side, side, 3).swapaxes(1, 2).reshape(-1, columns * side, 3)
