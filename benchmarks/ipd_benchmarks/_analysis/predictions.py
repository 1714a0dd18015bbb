"""How often a player foresaw the other's move."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._analysis.blocks import Moves
from ipd_benchmarks._records.moves import unpack_moves
from ipd_benchmarks._results.results import Results
from ipd_env.support import unknown_name

ACCURACY = "prediction_accuracy"


def predicted_rows(results: Results) -> NDArray[np.intp]:
    """The matches in which a prediction was made, and whose moves were kept."""
    records = results._records
    rows = [
        row
        for row, details in records.details.items()
        if any(decision.prediction is not None for decision in details.decisions.values())
    ]
    return np.intersect1d(np.array(rows, np.intp), np.flatnonzero(records.has_moves))


def with_predictions(seats: pd.DataFrame, results: Results, moves: Moves = "intended") -> pd.DataFrame:
    """A table of seats, with the count of each one's `predictions` and the share that were right.

    A round in which the other's move was a fallback is left out, as that move was nobody's choice.
    """
    if moves not in ("intended", "executed"):
        raise unknown_name("kind of moves", moves, ("intended", "executed"))
    records, arms = results._records, list(results._records.catalog.arms)
    made, right = np.zeros((2, len(records), 2), np.int32)
    for row in predicted_rows(results).tolist():
        rules, decisions = results.arms[arms[records.arm[row]]].rules, records.details[row].decisions
        executed, intended = unpack_moves(records.moves(np.array([row])), max(rules.action_counts))
        foreseen = intended if moves == "intended" else executed
        for (round, seat), decision in decisions.items():
            answer = decisions.get((round, 1 - seat))
            if decision.prediction is not None and not (answer is not None and answer.fallback):
                made[row, seat] += 1
                right[row, seat] += decision.prediction == foreseen[1 - seat, round]
    places = seats["match"].to_numpy(), seats["seat"].to_numpy()
    accuracy = right[places] / np.where(made[places] > 0, made[places], np.nan)
    return seats.assign(**{ACCURACY: accuracy}).assign(predictions=made[places])
