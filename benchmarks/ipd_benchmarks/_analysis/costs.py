"""What each model cost, and how often it failed to give a move."""

import numpy as np
import pandas as pd

from ipd_benchmarks._analysis.means import mean_interval, wilson_interval
from ipd_benchmarks._results.results import Results

_COLUMNS = [
    *("player", "model", "calls", "input_tokens", "output_tokens", "cost", "unpriced_calls", "seconds"),
    *("invalid_rate", "ci_low", "ci_high", "fallback_moves"),
]


def costs(results: Results) -> pd.DataFrame:
    """A row for each player that called a model, over all arms.

    `cost` is in US dollars, for the calls whose price is known. `invalid_rate` is the share of replies, to
    requests for a move in a match, that held none; its interval is over matches.
    """
    calls = results.calls.astype(dict.fromkeys(("input_tokens", "output_tokens", "seconds"), float))
    replies = _replies(results.decisions)
    rows = []
    for player, own in calls.groupby("player", sort=False):
        tokens = own[["input_tokens", "output_tokens"]].sum().astype(int)
        asked = replies[replies["player"] == player]
        rows.append(
            (
                *(player, ", ".join(own["model"].unique()), len(own), *tokens),
                *(own["cost"].sum(min_count=1), own["cost"].isna().sum(), own["seconds"].sum()),
                *(*_invalid_rate(asked), asked["fallbacks"].sum()),
            )
        )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _replies(decisions: pd.DataFrame) -> pd.DataFrame:
    invalid = decisions["problems"].map(lambda problems: len(problems.split())).astype(int)
    fallbacks = decisions["fallback"].astype(int)
    counts = pd.DataFrame({"invalid": invalid, "replies": invalid + 1 - fallbacks, "fallbacks": fallbacks})
    return counts.groupby([decisions["player"], decisions["match"]]).sum().reset_index()


def _invalid_rate(matches: pd.DataFrame) -> tuple[float, float, float]:
    if not matches["replies"].sum():
        return np.nan, np.nan, np.nan
    rate = matches["invalid"].sum() / matches["replies"].sum()
    if rate in (0, 1):
        return rate, *wilson_interval(rate, len(matches))
    # The rate is a ratio of two sums over matches, so its spread is that of each match's residual.
    residuals = (matches["invalid"] - rate * matches["replies"]) / matches["replies"].mean()
    low, high = np.clip(mean_interval(rate + residuals)[1:3], 0, 1)
    return rate, low, high
