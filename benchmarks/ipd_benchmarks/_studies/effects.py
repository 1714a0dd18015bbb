"""Differences between arms that share their seeds, as tables and in words."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from scipy.special import stdtr

from ipd_benchmarks._analysis.means import paired_difference
from ipd_benchmarks._statistics.intervals import half_width

SAME_MATCH = ("opponent", "repetition")
_LEVEL = 0.05
# Smaller than this is what rounding leaves of 0.
_TINY = 1e-12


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


def headline(
    effects: pd.DataFrame, nothing_seen: str, happened: Callable[["pd.Series[Any]", str], str]
) -> str:
    """A sentence on the largest effect on a rate. `happened` words it, from its row and its size."""
    known = effects[effects["pairs"] > 0]
    if known.empty:
        return "No effect can be measured, as no player gave valid replies under both conditions."
    sizes = known["effect"].astype(float).abs().round(12)
    if not sizes.any():
        on_average = " on average" * bool((known["ci_high"] > _TINY).any())
        gaps = ", but some effects could not be measured for want of valid replies"
        return f"{nothing_seen}{on_average}{gaps * (len(known) < len(effects))}."
    effect = known.iloc[int(sizes.argmax())]
    which = f"The largest of {len(known):,} effects" if len(known) > 1 else "The one measured effect"
    return f"{which} was on {happened(effect, in_words(effect, 'points', 100, among=len(known)))}."


def in_words(effect: "pd.Series[Any]", unit: str, scale: float = 1, among: int = 1) -> str:
    """Such as "20 points less (95% interval 5 to 35)". `among` counts the effects that it was picked from."""
    sign, pairs = -1 if effect["effect"] < -_TINY else 1, int(effect["pairs"])
    size, *ends = (round(sign * scale * effect[name], 9) + 0.0 for name in ("effect", "ci_low", "ci_high"))
    text = f"{size:.3g} {unit} {'less' if sign < 0 else 'more'}" if size else "the same"
    if pairs < 2:
        return f"{text} (in a single pair, so it may be chance)"
    low, high = sorted(ends)
    if low == high:  # with no spread to go by, only the sign test is left
        evidence, chance = f"in each of {pairs:,} pairs", 0.5 ** (pairs - 1)
        doubt = ", too few to rule out chance"
    else:
        error = (high - low) / 2 / half_width(1, pairs - 1)
        evidence, chance = f"95% interval {low:.3g} to {high:.3g}", 2 * stdtr(pairs - 1, -size / error)
        doubt = ", so it may be chance" if low <= 0 else ", but the largest of so many may be chance"
    # Bonferroni's bound, which holds although the effects share their controls.
    return f"{text} ({evidence}{doubt * bool(size and chance * among > _LEVEL)})"


def fallback_warning(sides: pd.DataFrame) -> str:
    """A sentence for a table of scores, which unlike rates can't leave fallback moves out."""
    sums = sides.groupby("player", observed=True)[["fallback_moves", "rounds"]].sum()
    counts = [f"{made:,} of {name}'s {moves:,}" for name, made, moves in sums.itertuples() if made]
    if not counts:
        return ""
    return f" These results include fallback moves, made for want of a valid reply: {', '.join(counts)}."
