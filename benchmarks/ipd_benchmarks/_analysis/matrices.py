"""Head-to-head results: a row for each player and a column for each opponent, best first."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ipd_benchmarks._analysis.seats import only_rules
from ipd_benchmarks._results.cells import Cells
from ipd_benchmarks._results.results import Results


def payoff_matrix(results: Results, *, per_round: bool = False) -> pd.DataFrame:
    """The row player's mean final score, in the game's own units. Missing where two players never met."""
    cells = _cells(results)
    lengths = np.maximum(cells.rounds, 1) / np.maximum(cells.counts, 1) if per_round else 1
    return _labelled(cells.means / lengths, cells, results)


def win_matrix(results: Results) -> pd.DataFrame:
    """The share of their matches that the row player won. Draws count for neither."""
    cells = _cells(results)
    return _labelled(cells.wins / np.maximum(cells.counts, 1), cells, results)


def net_win_matrix(results: Results) -> pd.DataFrame:
    """Wins minus losses a match, with both seats weighing the same."""
    cells = _cells(results)
    return _labelled(cells.net_wins, cells, results)


def _cells(results: Results) -> Cells:
    return Cells(results._records, only_rules(results))


def _labelled(values: NDArray[Any], cells: Cells, results: Results) -> pd.DataFrame:
    names = results.standings["player"].tolist()
    opponents, numbers = results.panel or names, results._records.catalog.players
    rows, columns = (np.array([numbers[name] for name in each], np.intp) for each in (names, opponents))
    shown = np.where(cells.counts > 0, values, np.nan)[np.ix_(rows, columns)]
    return pd.DataFrame(shown, pd.Index(names, name="player"), pd.Index(opponents, name="opponent"))
