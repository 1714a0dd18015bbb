"""The data behind the match viewer: as many matches and model calls as a page can hold."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._analysis.regrets import Judge, Verdict
from ipd_benchmarks._analysis.seats import time_outs_go_unplayed
from ipd_benchmarks._report.games import Turn, forfeiter, game_data, turns_of
from ipd_benchmarks._report.wording import counted, shortened
from ipd_benchmarks._results.results import Results
from ipd_env import Match, Rules
from ipd_env.support import printable

MAX_MATCHES, MAX_ROUNDS, MAX_QUESTIONS, MAX_TEXT = 500, 10_000, 1_000, 20_000
_MATCH_BYTES, _QUESTION_BYTES, _JUDGED_MOVES = 4_000_000, 1_000_000, 120_000


class _Lines:
    """Prompts repeat most of their lines, so a text is kept as a list of line numbers."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.size = 0

    def add(self, text: Any) -> list[int]:
        if not isinstance(text, str) or not text:
            return []
        if len(text) > MAX_TEXT:
            cut = f"\n[{len(text) - MAX_TEXT:,} characters are left out here. The stored run has them all.]\n"
            text = text[: MAX_TEXT // 2] + cut + text[-MAX_TEXT // 2 :]
        lines = printable(text.replace("\r\n", "\n"), keep="\n\t").split("\n")
        for line in lines:
            if line not in self.numbers:
                self.numbers[line] = len(self.numbers)
                self.size += len(compact_json(line))
        return [self.numbers[line] for line in lines]

    def forget_from(self, count: int) -> None:
        while len(self.numbers) > count:
            self.size -= len(compact_json(self.numbers.popitem()[0]))


@dataclass(frozen=True)
class Viewer:
    data: dict[str, Any]
    matches_note: str
    questions_note: str
    # The rows of `results.matches` that are shown, if not all are.
    sample: list[int]


def compact_json(data: Any) -> str:
    """JSON that can't end the script element that holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def build_viewer(results: Results, arms: list[str]) -> Viewer:
    lines, calls = _Lines(), results.calls
    matches = _matches(results, arms, lines)
    outside = calls[calls["match"].isna()]
    withheld = results._keeps_secrets
    questions = [] if withheld else _questions(outside, lines)
    data = {
        "players": [printable(name) for name in results._records.catalog.players],
        "arms": [_arm(results, name) for name in arms],
        "matches": matches,
        "questions": questions,
        "lines": list(lines.numbers),
        "imported": results.info.kind == "import",
        "timeOutsGoUnplayed": time_outs_go_unplayed(results),
    }
    total, note = len(results._records), f"All {counted(len(matches), 'match')} can be watched here."
    if len(matches) < total:
        note = (
            f"This is a sample: {len(matches):,} of the run's {counted(total, 'match')}. "
            "Matches with model calls come first, then each pairing's earliest repetitions, starting among "
            "the best-ranked players."
        )
        if not results._records.has_moves.all():
            note += " Matches that were played without keeping their moves can't be shown."
        if results._records.rounds.max() > MAX_ROUNDS:
            note += f" Matches of over {MAX_ROUNDS:,} rounds are left out."
    asked = f"{counted(len(outside), 'call')} to models belong to no finished match."
    if len(questions) < len(outside):
        asked += f" {len(questions):,} are shown: the first of each player in each condition."
    return Viewer(data, note, asked, sorted(match["id"] for match in matches) if len(matches) < total else [])


def _arm(results: Results, name: str) -> dict[str, Any]:
    rules = results.arms[name].rules
    ranked = (results.arm(name) if len(results.arms) > 1 else results).standings["player"]
    return {
        "ranked": [results._records.catalog.players[player] for player in ranked],
        "opponents": [results._records.catalog.players[player] for player in results.panel or ranked],
        **game_data(rules),
    }


def _in_order_of_interest(results: Results, arms: list[str]) -> NDArray[np.intp]:
    records = results._records
    places = np.zeros(len(records.catalog.players))
    for name, rank in results.standings.groupby("player")["rank"].mean().items():
        places[records.catalog.players[str(name)]] = rank
    pair = np.sort(records.player, axis=0)
    occurrence = pd.Series(records.arm).groupby([records.arm, pair[0], pair[1]]).cumcount()
    without_calls = ~np.isin(np.arange(len(records)), results.calls["match"].dropna().to_numpy(int))
    best, worst = np.sort(places[records.player], axis=0)
    order = np.lexsort((records.arm, best, worst, occurrence, without_calls))
    shown = np.isin(records.arm, [records.catalog.arms[name] for name in arms])
    return order[(shown & records.has_moves & (records.rounds <= MAX_ROUNDS))[order]][:MAX_MATCHES]


def _matches(results: Results, arms: list[str], lines: _Lines) -> list[dict[str, Any]]:
    records, judge = results._records, Judge(results)
    arm_names, names = list(records.catalog.arms), list(records.catalog.players)
    calls_of: dict[Hashable, Any] = results.calls.groupby("match").indices
    entries: list[dict[str, Any]] = []
    size = judged = 0
    for row in _in_order_of_interest(results, arms).tolist():
        match, arm, players = results.match(row), arm_names[records.arm[row]], records.player[:, row].tolist()
        judged += 2 * match.rounds
        verdicts = [
            judge.verdict(match, seat, arm, names[players[1 - seat]]) if judged <= _JUDGED_MOVES else None
            for seat in (0, 1)
        ]
        known = len(lines.numbers)
        entry = {
            "id": row,
            "arm": arms.index(arm),
            "players": players,
            "repetition": int(records.repetition[row]),
            **_play(match, lines),
            "seed": None if results.info.kind == "import" else str(match.seed),
            "aliases": [printable(alias) for alias in match.players],
            "verdicts": [verdict and _verdict(verdict, match.rules) for verdict in verdicts],
            "calls": [_call(call, lines) for call in results.calls.iloc[calls_of.get(row, [])].itertuples()],
        }
        if size + (added := len(compact_json(entry))) + lines.size > _MATCH_BYTES:
            lines.forget_from(known)
            if entries:
                break
            continue
        size += added
        entries.append(entry)
    return entries


def _play(match: Match, lines: _Lines) -> dict[str, Any]:
    moves, intended = np.array(match.actions).T, np.array(match.intended).T
    game = match.rules.turns
    decisions = [
        {
            "round": round,
            "seat": seat,
            "reasoning": lines.add(made.reasoning),
            "fallback": made.fallback,
            "trust": made.trust,
            "problems": [printable(problem) for problem in made.problems],
        }
        for (round, seat), made in match.decisions.items()
    ]
    return {
        "moves": ["".join(chr(ord("0") + move) for move in seat) for seat in moves.tolist()],
        # The round, and the move that was meant.
        "slips": [
            [(round, int(meant[round])) for round in np.flatnonzero(made != meant).tolist()]
            for made, meant in zip(moves, intended, strict=True)
        ],
        "turns": game and [_turn(turn, lines) for turn in turns_of(match, game)],
        "forfeiter": forfeiter(match),
        "raw": match.raw_scores,
        "scores": match.scores,
        "winner": match.winner,
        "decisions": decisions,
        "chat": [
            {"round": said.round, "seat": said.seat, "text": lines.add(said.text)} for said in match.messages
        ],
    }


def _turn(turn: Turn, lines: _Lines) -> dict[str, Any]:
    board = "".join("01"[int(holder)] if holder in (0, 1) else "." for holder in turn.board)
    return {
        "mover": turn.mover,
        "before": lines.add(turn.before),
        "after": lines.add(turn.after),
        "board": board,
    }


def _verdict(verdict: Verdict, rules: Rules) -> dict[str, Any]:
    blunders = {move.round for move in verdict.blunders}
    return {
        "yardstick": verdict.yardstick,
        "unit": "expected score" if verdict.yardstick != "minimax" and rules.objective == "score" else "",
        # Moves that cost something: round, cost, better moves, whether a blunder, what it threw away.
        "costly": [
            (
                move.round,
                float(f"{move.regret:.4g}"),
                move.best_moves,
                int(move.round in blunders),
                move.threw_away or 0,
            )
            for move in verdict.moves
            if move.regret
        ],
    }


def _call(call: Any, lines: _Lines) -> dict[str, Any]:
    logprobs = call.logprobs if isinstance(call.logprobs, dict) else {}
    chances = np.exp(np.array(list(logprobs.values()), float) - max(logprobs.values(), default=0))
    odds = sorted(zip((chances / chances.sum()).tolist(), logprobs, strict=True), reverse=True)[:4]
    return {
        "round": call.round - 1,
        "seat": call.seat,
        "phase": printable(call.phase),
        "attempt": call.attempt,
        "prompt": [(printable(message["role"]), lines.add(message["content"])) for message in call.prompt],
        "reply": lines.add(call.reply),
        "thinking": lines.add(call.reasoning),
        "odds": lines.add("\n".join(f"{chance:.0%}  {' '.join(text.split())}" for chance, text in odds)),
        "cutOff": call.finish_reason == "length",
    }


def _questions(calls: pd.DataFrame, lines: _Lines) -> list[dict[str, Any]]:
    calls = calls.assign(turn=calls.groupby(["arm", "player"]).cumcount())
    questions, size, several = {}, -lines.size, calls["arm"].nunique() > 1
    call: Any
    for call in calls.sort_values("turn", kind="stable").head(MAX_QUESTIONS).itertuples():
        place = [*([call.arm] if several else []), call.phase, f"call {call.turn + 1}"]
        title = " · ".join(shortened(part, 40) for part in place)
        questions[call.Index] = {**_call(call, lines), "player": shortened(call.player, 80), "title": title}
        size += len(compact_json(questions[call.Index]))
        if size + lines.size > _QUESTION_BYTES:
            break
    return [questions[index] for index in sorted(questions)]
