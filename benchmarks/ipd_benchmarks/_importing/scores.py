"""A log's moves and scores. Scores always come from the rules, and the file's own must agree with them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._importing.logs import Turn
from ipd_benchmarks._importing.sheet import number_in, row_error
from ipd_benchmarks._records.moves import pack_moves
from ipd_benchmarks._records.played import Played
from ipd_env import InputError, Rules
from ipd_env._games import dilemma
from ipd_env._games.game import Game
from ipd_env.support import brief

# A file may have rounded its numbers, as in 0.333333.
_TOLERANCE = 1e-6
_OTHER_PAYOFFS = ". If the payoffs were others, give them: --set 'payoffs={R: …, S: …, T: …, P: …}'"


def read_moves(turns: Sequence[Turn], game: Game, labels: Sequence[str] | None) -> NDArray[np.int8]:
    """[seat, round], from turns that alternate between the seats."""
    spellings: list[Sequence[str]] = [game.actions, game.symbols]
    if labels is not None:
        spellings = [[str(label).strip() for label in labels]]
        distinct = {label.casefold() for label in spellings[0] if label}
        if not len(distinct) == len(labels) == len(game.actions):
            raise InputError(f"labels needs a different word for each of: {', '.join(game.actions)}")
    known = {word.casefold(): move for words in spellings for move, word in enumerate(words)}
    known |= {f"{word}.0": move for word, move in known.items() if word.isdigit()}
    moves = np.array([known.get(turn.move.casefold(), -1) for turn in turns], np.int8)
    if (moves < 0).any():
        turn = turns[int(moves.argmin())]
        if not turn.move:
            raise row_error(turn.row, "a move is empty, and none is made up in its place")
        used = brief(list(dict.fromkeys(turn.move for turn in turns))[:6])
        usage = ",".join(action.upper() for action in game.actions)
        advice = "" if labels else f". The file uses {used}: say what they mean with --labels {usage}"
        raise row_error(turn.row, f"the move {brief(turn.move)} is not {' or '.join(spellings[0])}{advice}")
    return moves.reshape(-1, 2).T


def stated(turns: Sequence[Turn], what: str) -> NDArray[np.float64]:
    """The file's "points" or "total" as [seat, round], and NaN where it gives none."""
    parsed, place = dict.fromkeys(("", "NA", "N/A", "n/a", "NaN", "nan"), np.nan), Turn._fields.index(what)
    texts: list[Any] = [turn[place] for turn in turns]
    for turn, text in zip(turns, texts, strict=True):
        if text not in parsed:
            parsed[text] = number_in(text, turn.row, f"the {what}")
    return np.array([parsed[text] for text in texts]).reshape(-1, 2).T


def payoffs_shown(
    turns: Sequence[Turn], moves: NDArray[np.int8], points: NDArray[np.float64], options: Mapping[str, Any]
) -> dict[str, float] | None:
    """The dilemma's payoffs, if the file's points show all four."""
    outcomes = np.where(np.isnan(points), -1, moves * 2 + moves[::-1]).T.ravel()
    if not np.isin(range(4), outcomes).all():
        return None
    firsts = [int((outcomes == outcome).argmax()) for outcome in range(4)]
    r, s, t, p = points.T.ravel()[firsts].tolist()
    if t < r < p < s and "lower_is_better" not in options:
        raise row_error(
            turns[firsts[2]].row,
            f"defecting against a cooperator gets {t:g}, the least of all. If these are penalties, add "
            "--set lower_is_better=true; if not, the labels may be the wrong way round",
        )
    return dilemma.to_named(((r, s), (t, p)))


def scored(
    rules: Rules,
    turns: Sequence[Turn],
    lengths: NDArray[np.int64],
    moves: NDArray[np.int8],
    points: NDArray[np.float64],
) -> Played:
    scoring, ends = rules._scoring, np.cumsum(lengths)
    earned = np.array(scoring.payoffs, scoring.dtype)[moves, moves[::-1]]
    running = np.cumsum(earned, axis=1)
    running -= np.repeat((running - earned)[:, ends - lengths], lengths, axis=1)
    played = Played.from_totals(rules, lengths, running[:, ends - 1], pack_moves(moves, moves, rules))
    totals, expected = stated(turns, "total"), scoring.points(running)
    # A match's last total may be from before the settlement or after it.
    after = _agree(totals[:, ends - 1], played.scores)
    expected[:, ends - 1] = np.where(after, played.scores, played.raw_scores)
    for what, theirs, ours in (("points", points, scoring.points(earned)), ("total", totals, expected)):
        for round, seat in np.argwhere(~_agree(theirs, ours).T)[:1]:
            own, other = (rules.action_names[move] for move in moves[[seat, 1 - seat], round])
            source = f"for {own} against {other}" if what == "points" else "for the moves so far"
            given, due = theirs[seat, round], ours[seat, round]
            cause = f"the file gives {given:.10g} as the {what} {source}, but the rules give {due:.10g}"
            raise row_error(turns[2 * round + seat].row, cause + _OTHER_PAYOFFS * (rules.game == "ipd"))
    return played


def _agree(theirs: NDArray[np.float64], ours: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(np.isnan(theirs) | np.isclose(theirs, ours, rtol=1e-9, atol=_TOLERANCE))
