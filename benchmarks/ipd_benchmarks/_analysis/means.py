"""Means and differences with 95% intervals. The unit is always a match (or a trial), never a round."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ipd_benchmarks._statistics.intervals import half_width, stratified_mean


class Estimate(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    matches: int


def mean_interval(values: ArrayLike, *, share: bool = False) -> Estimate:
    """The mean of independent values, missing ones aside, with Student's interval.

    A `share` stays within 0 and 1. If it is one of yes-or-no outcomes it gets Wilson's interval, which
    doesn't shrink to nothing when they all agree.
    """
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    count = len(known)
    if not count:
        return Estimate(np.nan, np.nan, np.nan, 0)
    mean = float(known.mean())
    if share and np.isin(known, (0, 1)).all():
        return Estimate(mean, *_bounded(*wilson_interval(mean, count), share), count)
    half = half_width(known.var(ddof=1) / count, count - 1) if count > 1 else np.nan
    return Estimate(mean, *_bounded(mean - half, mean + half, share), count)


def wilson_interval(share: Any, count: Any) -> tuple[Any, Any]:
    pull = ndtri(0.975) ** 2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def mean_table(
    table: pd.DataFrame, value: str, by: Sequence[str], *, strata: str | None = None, share: bool = False
) -> pd.DataFrame:
    """For each group: `by`, then `value`'s mean under its own name, ci_low, ci_high and matches.

    Rows of a group with the same "match" (both seats, say) are averaged first, and count once. With
    `strata`, such as "opponent", each stratum weighs the same, as in the standings.
    """
    keys = [*by, *([strata] if strata else [])]
    if "match" in table and table.duplicated([*keys, "match"]).any():
        table = _grouped(table, [*keys, "match"])[value].mean().reset_index()
    if strata is None:
        rows = [(*key, *mean_interval(group, share=share)) for key, group in _grouped(table, by)[value]]
    else:
        cells = _grouped(table, keys)[value].agg(["count", "mean", "var"]).reset_index()
        cells["squares"] = cells["var"].fillna(0) * (cells["count"] - 1)
        sums = cells[["count", "mean", "squares"]].to_numpy(float)
        groups = _grouped(cells, by).ngroup().to_numpy()
        parts = np.split(sums[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups)))[:-1]
        heads = cells[list(by)].drop_duplicates().itertuples(index=False)
        rows = [(*key, *_stratified(part, share)) for key, part in zip(heads, parts, strict=True)]
    return pd.DataFrame(rows, columns=[*by, value, "ci_low", "ci_high", "matches"])


def paired_difference(first: ArrayLike, second: ArrayLike) -> Estimate:
    """The mean of first − second over matched values. Two Series are matched by their index."""
    if isinstance(first, pd.Series) and isinstance(second, pd.Series):
        return mean_interval(first.astype(float) - second.astype(float))
    return mean_interval(np.asarray(first, float) - np.asarray(second, float))


def _stratified(sums: Any, share: bool) -> Estimate:
    counts, means, squares = sums[sums[:, 0] > 0].T
    if not len(counts):
        return mean_interval([])
    mean, half = stratified_mean(counts, means, squares)
    return Estimate(mean, *_bounded(mean - half, mean + half, share), int(counts.sum()))


def _bounded(low: float, high: float, share: bool) -> tuple[float, float]:
    ends = np.clip([low, high], 0, 1) if share else (low, high)
    return float(ends[0]), float(ends[1])


def _grouped(table: pd.DataFrame, by: Sequence[str]) -> Any:
    return table.groupby(list(by), observed=True, sort=False, dropna=False)
