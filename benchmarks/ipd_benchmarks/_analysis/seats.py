"""Matches from each player's side, and the shape that tables by player share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._results.results import Results
from ipd_benchmarks._statistics.intervals import left_to_chance
from ipd_env import InputError, Rules
from ipd_env.support import unknown_name


def seat_table(results: Results, rows: NDArray[np.intp]) -> pd.DataFrame:
    """Two rows for each of these matches. `result` is 1, 0 or -1 for a win, draw or loss."""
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
    return pd.DataFrame(columns)


def in_standings_order(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A table by arm and player, ordered like the standings. A run of one arm needs no column for it."""
    keys = ["arm", "player"] if len(results.arms) > 1 else ["player"]
    table = table.astype({"arm": str, "player": str})
    ordered = results.standings[keys].astype(str).merge(table, on=keys)
    return ordered if len(results.arms) > 1 else ordered.drop(columns="arm")


def without_lucky_intervals(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A table by arm, whose intervals of no width are missing where repetitions may have agreed by luck."""
    chancy = [
        name for name, arm in results.arms.items() if left_to_chance(results.arm(name)._records, arm.rules)
    ]
    table = table.copy()
    for low in (name for name in table.columns if name.endswith("ci_low")):
        high = low.removesuffix("low") + "high"
        table.loc[table["arm"].isin(chancy) & (table[high] - table[low] < 1e-12), [low, high]] = np.nan
    return table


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
