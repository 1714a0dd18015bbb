"""Behaviour in a whole run: for each seat of each match, and for each player."""

import numpy as np
import pandas as pd

from ipd_benchmarks._analysis.blocks import Moves, blocks, dilemma_rows
from ipd_benchmarks._analysis.measures import MEASURES, measure
from ipd_benchmarks._results.results import Results


def behaviour(results: Results, moves: Moves = "intended") -> pd.DataFrame:
    """A row for each seat of each match: its score, cooperation, traits and fingerprint.

    A measure is missing where the match gave no occasion for it. Fallback moves are left out, and counted
    in `fallback_moves`. Under noise, `moves` picks which of the player's own moves are measured; what it
    was answering is the executed history either way.
    """
    records, rows = results._records, dilemma_rows(results)
    measured = {name: np.empty((len(rows), 2)) for name in MEASURES}
    left_out = np.empty((len(rows), 2), np.int64)
    for block in blocks(results, moves):
        places = np.searchsorted(rows, block.rows)
        left_out[places] = block.rounds - np.count_nonzero(block.counted, axis=-1).T
        for name, values in measure(block).items():
            measured[name][places] = values.T
    match, seat = np.repeat(rows, 2), np.tile([0, 1], len(rows))
    players = list(records.catalog.players)
    columns = {
        "match": match,
        "arm": pd.Categorical.from_codes(records.arm[match], list(records.catalog.arms)),
        "player": pd.Categorical.from_codes(records.player[seat, match], players),
        "opponent": pd.Categorical.from_codes(records.player[1 - seat, match], players),
        "repetition": records.repetition[match],
        "seat": seat,
        "rounds": records.rounds[match],
        "score": records.scores[seat, match],
        **{name: values.ravel() for name, values in measured.items()},
        "fallback_moves": left_out.ravel(),
        "moves": pd.Categorical.from_codes(np.zeros(len(match), np.int8), [moves]),
    }
    return pd.DataFrame(columns)
