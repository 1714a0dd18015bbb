"""Matches from each player's side, and the shape that tables by player share."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._results.cells import seats_differ
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._statistics.chance import certain_seatings, first_plays, score_limits, setup_of
from ipd_benchmarks._statistics.intervals import Limits
from ipd_env import InputError, Rules
from ipd_env.support import unknown_name

FOR_INTERVALS = ("certain", "repeat_of", "least_score", "most_score")


def seat_table(results: Results, rows: NDArray[np.intp]) -> pd.DataFrame:
    """Two rows for each of these matches. `result` is 1, 0 or -1 for a win, draw or loss.

    The last columns, `FOR_INTERVALS`, let any part of the table give the intervals that the run gives.
    """
    records = results._records
    match, seat = np.repeat(rows, 2), np.tile([0, 1], len(rows))
    arms, players = pd.Index(list(records.catalog.arms)), pd.Index(list(records.catalog.players))
    columns = {
        "match": match,
        "arm": pd.Categorical.from_codes(records.arm[match], arms),
        "player": pd.Categorical.from_codes(records.player[seat, match], players),
        "opponent": pd.Categorical.from_codes(records.player[1 - seat, match], players),
        "repetition": records.repetition[match],
        "seat": seat,
        "rounds": records.rounds[match],
        "score": records.scores[seat, match],
        "result": records.outcome[match] * (1 - 2 * seat),
    }
    return pd.DataFrame(columns).assign(**{name: of[match] for name, of in _for_intervals(results).items()})


def _for_intervals(results: Results) -> dict[str, NDArray[Any]]:
    records = results._records
    certain, repeat_of = np.zeros(len(records), np.bool_), np.arange(len(records))
    limits = np.zeros((2, len(records)))
    by_arm = pd.Series(records.arm).groupby(records.arm).indices
    for name, arm in results.arms.items():
        if (rows := by_arm.get(records.catalog.arms[name])) is None:
            continue
        own = records if len(rows) == len(records) else records.take(np.asarray(rows))
        certain[rows] = certain_seatings(own, arm)[own.player[0], own.player[1]]
        if (firsts := first_plays(own, arm)) is not None:
            repeat_of[rows] = rows[firsts]
        limits[0, rows], limits[1, rows] = score_limits(arm.rules)
    return dict(zip(FOR_INTERVALS, (certain, repeat_of, *limits), strict=True))


def limits_of_scores(seats: pd.DataFrame) -> Limits:
    return Limits(seats["least_score"], seats["most_score"])


def with_sides(seats: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Where the seats differ they weigh the same. A match against oneself has both already."""
    uneven = seats["arm"].isin([name for name, arm in results.arms.items() if seats_differ(arm.rules)])
    return seats.assign(side=seats["seat"].where(uneven & (seats["player"] != seats["opponent"]), 0))


def with_setups(seats: pd.DataFrame, results: Results) -> pd.DataFrame:
    """`setup` is equal in rows of different arms that the same seed must make equal."""
    setup = cache(lambda arm, player: setup_of(results.arms[arm], player))
    places = seats[["match", "arm", "player", "opponent"]].itertuples(index=False)
    setups = [
        (own, other) if (own := setup(arm, player)) and (other := setup(arm, opponent)) else (arm, match)
        for match, arm, player, opponent in places
    ]
    return seats.assign(setup=[hash(each) for each in setups])


def in_standings_order(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A table by arm and player, ordered like the standings. A run of one arm needs no column for it."""
    keys = ["arm", "player"] if len(results.arms) > 1 else ["player"]
    table = table.astype({"arm": str, "player": str})
    ordered = results.standings[keys].astype(str).merge(table, on=keys)
    return ordered if len(results.arms) > 1 else ordered.drop(columns="arm")


def only_rules(results: Results) -> Rules:
    if len(results.arms) != 1:
        raise InputError(f"this run has {len(results.arms)} arms: pick one with results.arm(name)")
    return results.rules


def chosen_players(results: Results, players: Iterable[str] | None) -> list[str]:
    """These names, checked, or else all of the run's."""
    known = results._records.catalog.players
    names = list(known) if players is None else [players] if isinstance(players, str) else list(players)
    for name in names:
        if name not in known:
            raise unknown_name("player", name, known)
    return names
