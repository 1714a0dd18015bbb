"""Differences between arms that share their seeds, as tables and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ipd_benchmarks._analysis.means import paired_difference

SAME_MATCH = ("opponent", "repetition")


def paired_effects(
    table: pd.DataFrame,
    value: str,
    by: Sequence[str],
    condition: str,
    controls: Mapping[Any, Any],
    units: Sequence[str] = SAME_MATCH,
) -> pd.DataFrame:
    """For each group, and each condition in `controls`: its mean `value` minus its control's.

    Rows are paired by `units`, and several rows of one unit are averaged first.
    """
    rows = []
    for key, group in table.groupby(list(by), observed=True, sort=False):
        sides = {
            name: side.groupby(list(units), observed=True)[value].mean()
            for name, side in group.groupby(condition, observed=True)
        }
        rows += [
            (*key, name, *paired_difference(sides[name], sides[control]))
            for name, control in controls.items()
            if name in sides and control in sides
        ]
    return pd.DataFrame(rows, columns=[*by, condition, "effect", "ci_low", "ci_high", "pairs"])


def largest(effects: pd.DataFrame) -> "pd.Series[Any] | None":
    """The row with the largest effect either way, or None if every one is zero or unknown."""
    sizes = effects["effect"].astype(float).abs().fillna(0).round(12)
    return effects.iloc[int(sizes.argmax())] if sizes.any() else None


def in_words(effect: "pd.Series[Any]", unit: str, scale: float = 1) -> str:
    """Such as "20 points less (95% interval 5 to 35)"."""
    sign = -1 if effect["effect"] < 0 else 1
    size, *ends = (sign * scale * effect[name] + 0.0 for name in ("effect", "ci_low", "ci_high"))
    text = f"{size:.3g} {unit} {'less' if sign < 0 else 'more'}"
    if pd.isna(ends[0]):
        return text
    low, high = (f"{end:.3g}" for end in sorted(ends))
    if low == high:
        return f"{text} (in every pair)"
    doubt = ", so it may be chance" if min(ends) <= 0 else ""
    return f"{text} (95% interval {low} to {high}{doubt})"


def fallback_warning(sides: pd.DataFrame) -> str:
    """A sentence for a table of scores, which unlike rates can't leave fallback moves out."""
    sums = sides.groupby("player", observed=True)[["fallback_moves", "rounds"]].sum()
    counts = [f"{made:,} of {name}'s {moves:,}" for name, made, moves in sums.itertuples() if made]
    if not counts:
        return ""
    return f" These results include fallback moves, made for want of a valid reply: {', '.join(counts)}."
