"""The payoffs on which evolution runs."""

import numpy as np
import pandas as pd

from ipd_benchmarks._analysis.matrices import payoff_matrix, win_matrix
from ipd_benchmarks._analysis.rebuilding import rebuilt
from ipd_benchmarks._analysis.seats import only_rules
from ipd_benchmarks._results.results import Results
from ipd_benchmarks._runs.tournament import tournament

MAX_SELF_PLAY = 100


def fitness_matrix(results: Results) -> pd.DataFrame:
    """Payoffs a round, signed so that more is better, or wins minus losses where the game is played to win.

    Evolution needs each player's payoff against its own kind. If the run has none, a scripted player's
    matches against itself are played now, as `self_play=True` would have. Anyone else's stays missing.
    """
    rules = only_rules(results)
    if rules.objective == "win":
        wins = win_matrix(results)
        matrix = wins - wins.to_numpy().T
        return matrix.mask(np.eye(len(matrix), dtype=bool), 0.0)
    matrix, records = payoff_matrix(results), results._records
    if matrix.empty:
        return matrix
    (arm,) = results.arms.values()
    repetitions = min(MAX_SELF_PLAY, len(np.unique(records.repetition)))
    for name in matrix.index[np.isnan(np.diag(matrix))]:
        if rules.game != "ipd":
            matrix.loc[name, name] = 0.0  # the other games are zero-sum
        elif policy := rebuilt(arm.players.get(name, {})):
            alone = tournament(
                {name: policy},
                rules.env_id,
                repetitions,
                results.info.seed,
                True,
                progress=False,
                **rules.options,
            )
            matrix.loc[name, name] = alone.standings["mean_score"].iloc[0]
    return matrix * rules._scoring.sign / (1 if rules._on_board else float(records.rounds.mean()))
