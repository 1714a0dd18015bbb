"""The cards of a population that evolved: its shares, and its lattice through time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ipd_benchmarks._records.generations import PopulationHistory
from ipd_benchmarks._records.plurals import counted
from ipd_benchmarks._report import chart_style, charts
from ipd_benchmarks._report.cards import Card
from ipd_benchmarks._report.wording import shortened

_MAX_POINTS = 1_000
_MAX_FRAMES, _MAX_FRAME_BYTES = 1_000, 6_000_000
_SHARES = Card("population", "Shares of the population")


def population_cards(history: PopulationHistory, summary: Card | None) -> Iterator[Card]:
    """`summary` is the card of the run's finding, which one that was killed may lack."""
    shares = history.shares()
    room = len(chart_style.COLOURS) - (len(history.kinds) > len(chart_style.COLOURS))
    prominent = (shares.mean() + shares.iloc[-1]).nlargest(room).index
    named = [name for name in history.kinds if name in prominent]
    figure = None
    if len(shares) > 1:
        figure = charts.population(shares.iloc[_spaced(len(shares), _MAX_POINTS)], named, "Generation")
        figure.update_xaxes(dtick=1 if len(shares) <= 10 else None)
    yield replace(summary or _SHARES, figure=figure)
    if history.shape:
        yield _lattice_card(history, named)


def _lattice_card(history: PopulationHistory, named: list[str]) -> Card:
    largest = max(len(generation.places) for generation in history.generations)
    shown = _spaced(len(history.generations), min(_MAX_FRAMES, max(2, _MAX_FRAME_BYTES // largest)))
    key = [(shortened(name, 60), colour) for name, colour in zip(named, chart_style.COLOURS, strict=False)]
    if others := len(history.kinds) - len(named):
        key.append((f"{others:,} others", chart_style.FAINT))
    entries = [named.index(name) if name in named else len(named) for name in history.numbered]
    lattice: dict[str, Any] = {
        "shape": history.shape,
        "planes": history.planes,
        "key": key,
        "entries": entries,
        "frames": [(number, history.generations[number].places) for number in shown],
    }
    note = (
        "Each cell is a member. Move the slider, or use the arrow keys on it, to go through the generations."
    )
    if len(shown) < len(history.generations):
        note += f" This page has {len(shown):,} of the {counted(len(history.generations), 'generation')}."
    return Card("lattice", "The lattice through time", note, lattice=lattice)


def _spaced(count: int, most: int) -> list[int]:
    """Evenly, from the first to the last."""
    return [int(number) for number in np.linspace(0, count - 1, min(count, most)).round()]
