"""95% intervals over matches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ipd_benchmarks._records.records import Records
from ipd_env import Rules
from ipd_env.hosting import MAX_ROUNDS


def half_width(variance: Any, degrees_of_freedom: Any) -> Any:
    """Half of Student's 95% interval, from the variance of the estimate. NaN with no degrees of freedom."""
    return stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)


def stratified_mean(
    counts: NDArray[Any], means: NDArray[np.float64], squares: NDArray[np.float64]
) -> tuple[float, float]:
    """The mean of the strata's means and half its interval, from each one's sum of squared deviations.

    The strata (opponents) are fixed by the design, so only the spread within them is uncertainty. If one
    has a single match that spread is unknown, and the spread between strata stands in, which errs wide.
    """
    strata, mean = len(counts), float(means.mean())
    if counts.min() < 2:
        return mean, float(half_width(means.var(ddof=1) / strata, strata - 1)) if strata > 1 else np.nan
    shares = squares / (counts - 1) / counts / strata**2
    if not shares.any():
        return mean, 0.0
    welch = 1 / ((shares / shares.sum()) ** 2 / (counts - 1)).sum()
    return mean, float(half_width(shares.sum(), welch))


def left_to_chance(records: Records, rules: Rules) -> bool:
    """Whether repetitions that all agree may have done so by luck, so that their spread is unknown.

    So it is with noise, a drawn length, a model, or matches from elsewhere, which have no seeds. A board
    game has only three results, so different games often end alike.
    """
    return bool(
        rules._on_board
        or rules.noise
        or rules.horizon.rounds is None
        or not records.seed.any()
        or any(details.decisions for details in records.details.values())
    )


def unanimous_interval(counts: NDArray[Any], means: NDArray[np.float64], rules: Rules) -> tuple[float, float]:
    """The interval when each stratum's matches all ended alike, perhaps by luck.

    Such agreement bounds how often a match ends otherwise, and the rules bound how far off it then is.
    """
    if rules.horizon.high is None:
        return np.nan, np.nan
    otherwise = 1 - 0.025 ** (1 / (len(counts) * counts.min()))
    (least, most), mean = score_range(rules), float(means.mean())
    return mean - otherwise * (means.max() - least), mean + otherwise * (most - means.min())


def score_range(rules: Rules) -> tuple[float, float]:
    """No final score is outside these bounds, though Student's interval from few matches often is."""
    if rules._on_board:
        return -1.0, 1.0
    lengths = (
        1 if rules.horizon.stop_probability else rules.horizon.low or 1,
        rules.horizon.high or MAX_ROUNDS,
    )
    totals, sign = np.multiply.outer(rules.payoffs, lengths), rules._scoring.sign
    settlements = (0, sign * rules.reward_twist, -sign * rules.tie_penalty)
    return float(totals.min() + min(settlements)), float(totals.max() + max(settlements))
