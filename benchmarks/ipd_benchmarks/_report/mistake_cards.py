"""Where each scored player went most wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from ipd_benchmarks._report.cards import Card
from ipd_benchmarks._report.tables import Cell, Column, Table, table_of
from ipd_benchmarks._report.wording import number, shortened
from ipd_benchmarks._suites.scoring import Score
from ipd_benchmarks._suites.suite import Suite

_MOVES_SHOWN, _MAX_REASONING = 5, 400


def mistake_cards(scores: Mapping[str, Score], suite: Suite) -> Iterator[Card]:
    is_first = True
    for name, each in scores.items():
        moves = each.results.findings["costliest_moves"].table.head(_MOVES_SHOWN)
        card = Card("mistakes", "Costliest moves", subject=shortened(name, 80))
        if moves.empty:
            yield replace(card, note="None of its own moves was a mistake.")
            continue
        note = "The loss is in points of that match's score. In past rounds the player's move comes first."
        yield replace(card, note=note, table=_moves_table(moves, suite), folded=not is_first)
        is_first = False


def _moves_table(moves: pd.DataFrame, suite: Suite) -> Table:
    rows: list[Any] = list(moves.itertuples())
    games = [Cell(row.rules, f"{suite.parts[row.part].title}, instance {row.instance}") for row in rows]
    columns = [
        Column("Game", "game lines", games),
        Column("The opponent was one of", "prose lines", [Cell(row.told.partition("\n")[2]) for row in rows]),
        Column("So far", "past", [Cell(row.so_far or "Nothing yet") for row in rows]),
        Column("Played", "lines", [Cell(row.played) for row in rows]),
        Column("Best", "lines", [Cell(row.best) for row in rows]),
        Column("Loss", "number", [Cell(number(row.loss, 0)) for row in rows]),
    ]
    if any(row.reasoning for row in rows):
        reasons = [Cell(shortened(" ".join(row.reasoning.split()), _MAX_REASONING)) for row in rows]
        columns.append(Column("Its reasoning", "prose", reasons))
    return Table(columns, table_of(moves).frame)
