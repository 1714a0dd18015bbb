"""Each pure operator for one value and for arrays. The forms agree to the last bit, and neither raises."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operator(NamedTuple):
    scalar: Callable[..., Any]
    array: Callable[..., Any]


def _both(function: Callable[..., Any]) -> Operator:
    return Operator(function, function)


COMPARISONS = {
    "==": _both(operator.eq),
    "!=": _both(operator.ne),
    "<": _both(operator.lt),
    "<=": _both(operator.le),
    ">": _both(operator.gt),
    ">=": _both(operator.ge),
}
OPERATORS = COMPARISONS | {
    "+": _both(operator.add),
    "-": _both(operator.sub),
    "*": _both(operator.mul),
    "/": Operator(lambda a, b: a / b if b else 0.0, lambda a, b: np.where(b == 0, 0.0, np.divide(a, b))),
    "%": Operator(lambda a, b: a % b if b else 0.0, lambda a, b: np.where(b == 0, 0.0, np.remainder(a, b))),
    "negate": _both(operator.neg),
    "not": Operator(operator.not_, np.logical_not),
    "abs": _both(abs),
    "floor": Operator(lambda a: float(math.floor(a)) if math.isfinite(a) else a, np.floor),
    "min": Operator(lambda a, b: b if b < a else a, lambda a, b: np.where(b < a, b, a)),
    "max": Operator(lambda a, b: b if b > a else a, lambda a, b: np.where(b > a, b, a)),
    # The rest serve the built-in names. Recent moves are the bits of an integer, the latest lowest.
    "choose": Operator(lambda test, a, b: a if test else b, np.where),
    "push": _both(lambda bits, move, mask: (bits * 2 + move) & mask),
    "count_bits": Operator(lambda a: float(a.bit_count()), lambda a: np.bitwise_count(a).astype(float)),
}
