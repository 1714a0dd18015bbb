"""Whether two players of one run really differ."""

import numpy as np
import pandas as pd

from ipd_benchmarks._analysis.behaviour import behaviour
from ipd_benchmarks._analysis.blocks import Moves
from ipd_benchmarks._analysis.means import mean_table, paired_difference
from ipd_benchmarks._analysis.measures import MEASURES
from ipd_benchmarks._analysis.seats import chosen_players, seat_table
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._statistics.intervals import left_to_chance, score_range
from ipd_env import InputError, Rules
from ipd_env.support import brief, unknown_name

_COLUMNS = [
    *("arm", "first", "second", "measure", "difference", "ci_low", "ci_high"),
    *("distinguishable", "verdict"),
]
_STRATUM = ["player", "opponent", "side"]
_OUTCOMES = ("score", "result")
# Differences below this, relative to the values, come from the order of summing.
_ROUNDING = 1e-12
# By the sign test, this many equal differences are too many for chance.
_CONVINCING = 6


def compare(
    results: Results, first: str, second: str, measure: str | None = None, moves: Moves = "intended"
) -> pd.DataFrame:
    """First's mean minus second's, with its 95% interval and a verdict, for each arm that has both.

    `measure` is "score", "result" (wins minus losses, a match) or a measure of `behaviour`. By default it
    is what the standings rank by.
    """
    chosen_players(results, [first, second])
    if first == second:
        raise InputError(f"a comparison needs two players, but both are {brief(first)}")
    if measure not in (None, *_OUTCOMES, *MEASURES):
        raise unknown_name("measure", measure, (*_OUTCOMES, *MEASURES))
    every_match = np.arange(len(results._records))
    seats = behaviour(results, moves) if measure in MEASURES else seat_table(results, every_match)
    rows = []
    for arm, table in seats[seats["player"].isin([first, second])].groupby("arm", observed=True):
        rules = results.arms[str(arm)].rules
        chosen = measure or ("result" if rules.objective == "win" else "score")
        known = table.dropna(subset=chosen).astype({"player": str, "opponent": str})
        if known["player"].nunique() == 2:
            # Moving first helps on a board, so there the two seats weigh the same.
            side = known["seat"] * (rules._on_board & (known["player"] != known["opponent"]))
            difference, low, high = _difference(known.assign(value=known[chosen], side=side), first, second)
            rounding = _ROUNDING * known[chosen].abs().max()
            apart = bool(max(low, -high) > rounding)
            if high - low <= rounding and left_to_chance(results.arm(str(arm))._records, rules):
                low = high = np.nan
                apart &= bool(known.groupby(["player", "opponent"])["match"].nunique().min() >= _CONVINCING)
            span = {"score": np.ptp(score_range(rules)), "result": 2}.get(chosen, 1)
            low, high = np.clip([low, high], min(-span, difference), max(span, difference))
            verdict = _verdict((first, second), chosen, difference, apart, rules)
            rows.append((arm, first, second, chosen, difference, low, high, apart, verdict))
    comparison = pd.DataFrame(rows, columns=_COLUMNS)
    return comparison if len(results.arms) > 1 else comparison.drop(columns="arm")


def _difference(seats: pd.DataFrame, first: str, second: str) -> tuple[float, float, float]:
    """Each pairing is a stratum. The two players' own matches form one, as they feed both means."""
    values = seats.groupby([*_STRATUM, "match"], as_index=False)[["value"]].mean()
    opponents = values.groupby("player")["opponent"].transform("nunique")
    sides = values.groupby(["player", "opponent"])["side"].transform("nunique")
    terms = values["value"] * np.where(values["player"] == first, 1, -1) / opponents / sides
    stratum = values.groupby(_STRATUM).ngroup().groupby(values["match"]).transform("min")
    matches = terms.groupby([stratum.rename("stratum"), values["match"]]).sum().reset_index(name="term")
    sizes = matches["stratum"].value_counts()
    scaled = matches.assign(term=matches["term"] * len(sizes), group=0)
    mean, low, high = mean_table(scaled, "term", ["group"], strata="stratum").to_numpy()[0, 1:4]
    if sizes.min() > 1:
        return mean, low, high
    # With single matches the spread between opponents stands in, as in the standings.
    cells = values.groupby(_STRATUM)["value"].mean().groupby(["player", "opponent"]).mean()
    own, other = cells[first], cells[second]
    paired = paired_difference(own, other if first in own.index else other.rename({first: second}))
    half = paired.ci_high - paired.mean
    return mean, mean - half, mean + half


def _verdict(names: tuple[str, str], measure: str, difference: float, apart: bool, rules: Rules) -> str:
    if not apart:
        return f"{names[0]} and {names[1]} can't be told apart"
    sign = rules._scoring.sign if measure == "score" else 1
    ahead, behind = names if sign * difference > 0 else names[::-1]
    if measure in _OUTCOMES:
        return f"{ahead} did better than {behind}"
    return f"{ahead} is above {behind} in {measure}"
