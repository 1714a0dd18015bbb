"""95% intervals over matches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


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
