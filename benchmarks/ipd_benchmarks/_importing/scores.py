"""Step 8: moves and scores. Scores come from the rules, and the file's own must agree with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipd_benchmarks._importing.cells import row_error
from ipd_benchmarks._importing.log import Log
from ipd_benchmarks._importing.words import MISSING, UNKNOWN, Vocabulary
from ipd_benchmarks._records.moves import pack_moves
from ipd_benchmarks._records.played import Details, Played
from ipd_env import Decision, Identity, InputError, Matchup, Rules
from ipd_env.support import brief

# A file may have rounded its numbers, as in 0.333333.
_TOLERANCE = 1e-6


def check_words(log: Log, vocabulary: Vocabulary) -> None:
    unknown = moves_of(log, vocabulary) == UNKNOWN
    if unknown.any():
        round = int(unknown.any(axis=0).argmax())
        seat = int(unknown[:, round].argmax())
        word = log.words[log.cells["move"][seat, round]]
        raise row_error(log.row(seat, round), vocabulary.complaint(seat, word, log.words))


def moves_of(log: Log, vocabulary: Vocabulary, missing_as: str | None = None) -> NDArray[np.int8]:
    """[seat, round]. A time-out is MISSING, unless the experiment played `missing_as` in its place."""
    moves = np.empty(log.cells["move"].shape, np.int8)
    for seat, words in enumerate(log.cells["move"]):
        meanings = np.array([vocabulary.move(seat, word) for word in log.words], np.int8)
        if missing_as is not None and MISSING in meanings:
            if (played := vocabulary.move(seat, missing_as)) < 0:
                raise InputError(
                    f"missing_as must be one of {brief(vocabulary.expected[seat])}, not {brief(missing_as)}"
                )
            meanings[meanings == MISSING] = played
        moves[seat] = meanings[words]
    return moves


def scored(rules: Rules, log: Log, vocabulary: Vocabulary, missing_as: str | None) -> Played:
    scoring, ends = rules.scoring, log.starts + log.lengths - 1
    moves = moves_of(log, vocabulary, missing_as)
    unplayed = (moves == MISSING).any(axis=0)
    moves = _with_stand_ins(moves, log) if unplayed.any() else moves
    earned = np.stack(
        [np.array(scoring.gains[seat], scoring.dtype)[moves[seat], moves[1 - seat]] for seat in (0, 1)]
    )
    if unplayed.any():
        earned = _with_stated_points(earned, unplayed, log, rules)
    running = np.cumsum(earned, axis=1)
    running -= np.repeat((running - earned)[:, log.starts], log.lengths, axis=1)
    played = Played.from_totals(rules, log.lengths, running[:, ends], pack_moves(moves, moves, rules))
    if "points" in log.cells:
        _check(rules, log, moves, "points", log.cells["points"], scoring.points(earned))
    if (totals := _stated_totals(log, ends)) is not None:
        due = scoring.points(running)
        # A match's last total may be from before the settlement or after it.
        due[:, ends] = np.where(_agree(totals[:, ends], played.scores), played.scores, played.raw_scores)
        _check(rules, log, moves, "total", totals, due)
    played.details = details(log, moves, moves_of(log, vocabulary) == MISSING, log.cells.get("reasoning"))
    return played


def details(
    log: Log, moves: NDArray[Any], missing: NDArray[np.bool_], reasoning: NDArray[Any] | None
) -> dict[int, Details]:
    """Time-outs, flagged as moves that nobody chose, and reasoning. Arrays are [seat, round]."""
    rounds, seats = np.nonzero((missing if reasoning is None else missing | (reasoning != "")).T)
    found: dict[int, Details] = {}
    players = log.matches[["player_a", "player_b"]].to_numpy() if len(rounds) else np.empty(0)
    for match, round, seat in zip(
        log.match_of(rounds).tolist(), rounds.tolist(), seats.tolist(), strict=True
    ):
        if match not in found:
            found[match] = Details(Matchup((Identity(players[match, 0]), Identity(players[match, 1]))))
        found[match].decisions[round - int(log.starts[match]), seat] = Decision(
            moves[seat, round],
            reasoning="" if reasoning is None else reasoning[seat, round],
            fallback=missing[seat, round],
        )
    return found


def _with_stand_ins(moves: NDArray[np.int8], log: Log) -> NDArray[np.int8]:
    """A record needs a move in every round: the player's last, or else the game's first."""
    sources = np.where(moves == MISSING, 0, np.arange(moves.shape[1]))
    sources[:, log.starts] = log.starts
    return np.take_along_axis(np.maximum(moves, 0), np.maximum.accumulate(sources, axis=1), axis=1)


def _with_stated_points(
    earned: NDArray[Any], unplayed: NDArray[np.bool_], log: Log, rules: Rules
) -> NDArray[Any]:
    """The table has no price for a round that lacks a move, so it pays what the file says, or nothing."""
    points = np.nan_to_num(log.cells["points"][:, unplayed]) if "points" in log.cells else np.zeros(1)
    ticks = (points * rules.scoring.ticks_per_point).round(9)
    if (ticks != ticks.round()).any():
        earned = earned.astype(np.float64)
    earned[:, unplayed] = ticks
    return earned


def _stated_totals(log: Log, ends: NDArray[np.int64]) -> NDArray[np.float64] | None:
    totals = log.cells.get("total")
    if "final_a" in log.matches:
        totals = np.full(log.cells["move"].shape, np.nan) if totals is None else totals.copy()
        finals = log.matches[["final_a", "final_b"]].to_numpy().T
        totals[:, ends] = np.where(np.isnan(finals), totals[:, ends], finals)
    return totals


def _check(
    rules: Rules, log: Log, moves: NDArray[np.int8], what: str, stated: NDArray[Any], due: NDArray[Any]
) -> None:
    for round, seat in np.argwhere(~_agree(stated, due).T)[:1]:
        own, other = (rules.actions_of(each)[moves[each, round]] for each in (seat, 1 - seat))
        source = f"for {own} against {other}" if what == "points" else "for the moves so far"
        table = "{R: …, S: …, T: …, P: …}" if isinstance(rules.options.get("payoffs"), dict) else "[…]"
        # Beside a list of moves, a lone number of points is a total too.
        suspects = ("points", what) if log.lists_matches and what != "points" else (what,)
        raise row_error(
            log.row(seat, round),
            f"the file gives {stated[seat, round]:.10g} as the {what} {source}, but the rules give "
            f"{due[seat, round]:.10g}. If the payoffs were others, give them: --set 'payoffs={table}'. If "
            "they differ between treatments: --column arm=NAME. If the column holds something else: "
            + " ".join(log.naming(role, "") for role in suspects),
        )


def _agree(theirs: NDArray[np.float64], ours: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray(np.isnan(theirs) | np.isclose(theirs, ours, rtol=1e-9, atol=_TOLERANCE))
