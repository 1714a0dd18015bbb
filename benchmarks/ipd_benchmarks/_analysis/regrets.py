"""How far each player fell short of exact optimal play."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ipd_baselines import MoveRegret, regret
from ipd_benchmarks._analysis.means import mean_table
from ipd_benchmarks._analysis.rebuilding import rebuilt
from ipd_benchmarks._analysis.seats import (
    chosen_players,
    in_standings_order,
    seat_table,
    without_lucky_intervals,
)
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.fixtures import MAX_MATCHES
from ipd_env import InputError, Match, Policy, Rules
from ipd_env.support import checked_count

BEST_RESPONSE, MINIMAX = "best response", "minimax"
_PLACE = ("match", "arm", "player", "opponent")
_COUNTS = ("blunders", "moves_judged", "fallback_moves")


class Verdict(NamedTuple):
    """A seat's own moves, judged. Fallback moves are left out."""

    yardstick: str
    moves: list[MoveRegret]
    blunders: list[MoveRegret]


class Judge:
    """Judges the matches of one run, each seat by the yardstick that suits it."""

    def __init__(self, results: Results) -> None:
        self._opponent = cache(lambda arm, name: rebuilt(results.arms[arm].players.get(name, {})))

    def verdict(self, match: Match, seat: int, arm: str, against: str) -> Verdict | None:
        """None if the opponent is unknown or can't be solved, and the game is not one of winning."""
        rules = match.rules
        yardsticks: dict[str, Policy | None] = {}
        if not rules._on_board and (opponent := self._opponent(arm, against)):
            yardsticks[BEST_RESPONSE] = opponent
        # Minimax plays to win. Where players want points, it would call every cooperation a blunder.
        if rules._on_board or (rules.game == "ipd" and (rules.objective == "win" or rules.reward_twist)):
            yardsticks[MINIMAX] = None
        for yardstick, opponent in yardsticks.items():
            try:
                moves = [move for move in regret(match, seat, opponent) if not move.fallback]
            except InputError:
                continue
            costly = _swing(rules) if opponent and rules.objective == "score" else np.inf
            return Verdict(
                yardstick, moves, [move for move in moves if move.threw_away or move.regret > costly]
            )
        return None


def regrets(results: Results, players: Iterable[str] | None = None, *, per_pairing: int = 20) -> pd.DataFrame:
    """Each player's mean regret a match: the sum, over its intended moves, of what each gave up.

    The yardstick is the exact best response where the opponent is a scripted player that can be solved.
    Otherwise, in games of winning, it is minimax. Other matches are left out. Only the first `per_pairing`
    matches against each opponent are judged.
    """
    wanted = chosen_players(results, players)
    seats = seat_table(results, np.arange(len(results._records)))
    order = seats.groupby(["arm", "player", "opponent"], observed=True)["match"].rank("dense")
    seats = seats[
        seats["player"].isin(wanted) & (order <= checked_count("per_pairing", per_pairing, MAX_MATCHES))
    ]
    judge, rows = Judge(results), []
    # Opponent by opponent, so that each is solved once however many there are.
    for *place, seat in seats.sort_values(["arm", "opponent"])[[*_PLACE, "seat"]].itertuples(index=False):
        match = results.match(place[0])
        if (verdict := judge.verdict(match, seat, place[1], place[3])) and verdict.moves:
            lost, left_out = (
                sum(move.regret for move in verdict.moves),
                sum(at == seat for _, at in match.fallbacks),
            )
            rows.append(
                (*place, verdict.yardstick, lost, len(verdict.blunders), len(verdict.moves), left_out)
            )
    judged = pd.DataFrame(rows, columns=[*_PLACE, "yardstick", "regret", *_COUNTS]).astype({"regret": float})
    keys = ["arm", "player", "yardstick"]
    means = without_lucky_intervals(mean_table(judged, "regret", keys, strata="opponent"), results)
    means["ci_low"] = means["ci_low"].clip(lower=0)
    counts = judged.groupby(keys).agg(
        opponents=("opponent", "nunique"), **{name: (name, "sum") for name in _COUNTS}
    )
    return in_standings_order(means.merge(counts.reset_index(), on=keys), results)


def _swing(rules: Rules) -> float:
    """The most that one round can change a score. A move that costs more has spoilt later rounds too."""
    return float(np.ptp(rules.payoffs)) * (1 + 1e-9)
