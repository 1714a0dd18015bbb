"""Plotly figures in one style. The colours are Okabe and Ito's, which colour-blind readers can tell apart."""

import html
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ipd_benchmarks._records.findings import Chart
from ipd_benchmarks._report.wording import decimals_for, heading, is_share, number, percent, shortened

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#33373D")
_COLOUR_WORDS = {"blue": 0, "gold": 1, "orange": 1, "yellow": 1, "green": 2, "pink": 3, "red": 5, "black": 6}
INK, FAINT, GRID = "#1B2028", "#B9C0C9", "#E7EAEE"
BLUES = ("#E6F0F8", "#9CC7E4", "#2F86BE", "#083D66")
# Light enough throughout for dark numbers in the cells.
PALE_BLUES = ("#EEF5FA", "#A5CCE7", "#4A9AD0")
DEFECT_TO_COOPERATE = ("#C25400", "#F2B98A", "#F4F2EE", "#8FC1E1", "#0067A3")
_DASHES, _SYMBOLS = ("solid", "dash", "dot"), ("circle", "square", "diamond", "triangle-up", "x")
_PATTERNS = ("", "/", ".")
_MAX_LABELLED, _MAX_WRITTEN, _MAX_WRITTEN_ON_A_PHONE = 64, 16, 7
_MAX_ROOMY, _SPARSE_TICKS = 40, 25

_AXIS: dict[str, Any] = {"gridcolor": GRID, "zerolinecolor": FAINT, "automargin": True, "ticks": ""}
_AXIS["title"] = {"standoff": 10, "font": {"size": 12, "color": "#59626E"}}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, 'Segoe UI', Helvetica, Arial, sans-serif", "size": 13, "color": INK},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}, "namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def label(text: object, limit: int = 80) -> str:
    """Text that Plotly shows as it is. It would otherwise read tags, %{variables} and $formulas$."""
    escaped = html.escape(shortened(str(text), limit), quote=False)
    return escaped.replace("%", "&#37;").replace("$", "&#36;")


def chart_of(table: pd.DataFrame, chart: Chart, y_title: str = "", known: Sequence[object] = ()) -> go.Figure:
    """Bars lie on their side, which leaves room for long names. Whiskers are the intervals.

    Series take their colours in the order of `known`, so that they keep them from chart to chart.
    """
    groups = list(table.groupby(chart.color, sort=False, dropna=False)) if chart.color else [("", table)]
    share = is_share(chart.y)
    value_axis: dict[str, Any] = {
        "title": label(y_title or heading(chart.y)),
        "tickformat": ".0%" if share else None,
    }
    categories = list(dict.fromkeys(table[chart.x]))
    numeric = chart.kind == "line" and pd.api.types.is_numeric_dtype(table[chart.x])
    places = {category: category if numeric else place for place, category in enumerate(categories)}
    styles = _styles([*map(str, known), *(str(name) for name, _ in groups)])
    traces = [_series(rows, chart, places, styles[str(name)], name) for name, rows in groups]
    ends = table[[name for name in (chart.y, chart.low, chart.high) if name]].to_numpy(float)
    # An effect is judged by its interval, which would look narrower if it were cut off.
    reach = (-np.inf, np.inf) if chart.y.startswith("effect") else _reach(ends)
    legend = {"showlegend": bool(chart.color), "legend_traceorder": "normal"}
    legend_height = 12 * len(groups) if chart.color else 0
    if chart.kind == "line":
        ticks = _ticks(list(places.values()), categories, 24) if len(places) <= 12 or not numeric else {}
        x_axis = {"title": label(heading(chart.x)), "showgrid": False, "zeroline": False, **ticks}
        figure = _figure(traces, 340 + legend_height, xaxis=x_axis, yaxis=value_axis, **legend)
        # Series are nudged apart, so that equal ones don't hide each other. Plotly would then start at zero.
        if len(known_ends := np.clip(ends[np.isfinite(ends)], *reach)) and (
            margin := np.ptp(known_ends) / 15
        ):
            figure.update_yaxes(range=[known_ends.min() - margin, known_ends.max() + margin])
        return figure.update_layout(scattermode="group", scattergap=0.88)
    side: dict[str, Any] = {"range": [len(places) - 0.5, -0.5], "showgrid": False, "zeroline": False}
    side |= {"title": None if chart.x == "player" else label(heading(chart.x)), "ticklabelstandoff": 6}
    side |= _ticks(range(len(places)), categories, 40)
    if not np.nan_to_num(ends).any():
        value_axis["range"] = [-1, 1]
    elif np.nanmin(ends) < reach[0] or np.nanmax(ends) > reach[1]:
        value_axis["range"] = np.clip([min(0, np.nanmin(ends)), max(0, np.nanmax(ends))], *reach).tolist()
    figure = _figure(
        traces,
        80 + legend_height + len(places) * (18 + 13 * len(groups)),
        xaxis=value_axis,
        yaxis=side,
        meta={"narrow": {"yaxis.ticktext": [label(category, 15) for category in categories]}},
        **legend,
    )
    return figure.update_layout(bargap=0.28, bargroupgap=0.08)


def ranking(table: pd.DataFrame, value: str, title: str) -> go.Figure:
    """A dot for each player, on its interval."""
    values, low, high = (table[name].to_numpy(float) for name in (value, "ci_low", "ci_high"))
    error = {"array": (high - values).tolist(), "arrayminus": (values - low).tolist(), "width": 0}
    trace = go.Scatter(
        x=values.tolist(),
        y=list(range(len(table))),
        mode="markers",
        marker={"color": COLOURS[0], "size": 9},
        error_x={**error, "thickness": 2, "color": COLOURS[0]},
    )
    side = {"range": [len(table) - 0.5, -0.5], "zeroline": False, "ticklabelstandoff": 6}
    side |= _ticks(range(len(table)), table["player"].tolist(), 48)
    values_axis = {"title": label(f"{title}, with 95% interval"), "zeroline": False}
    height = 70 + len(table) * (28 if len(table) <= _MAX_ROOMY else 17)
    return _figure([trace], height, xaxis=values_axis, yaxis=side, showlegend=False)


def _reach(ends: Any) -> tuple[float, float]:
    """How far the value axis may go. Wider intervals run off the chart, so that they don't flatten it."""
    values = np.append(ends[:, 0][np.isfinite(ends[:, 0])], 0)
    room = np.ptp(values) or np.inf
    return values.min() - room, values.max() + room


def _styles(names: list[str]) -> dict[str, int]:
    """A team called Red is not drawn in blue."""
    styles = {name: _COLOUR_WORDS.get(name.casefold(), -1) for name in names}
    if -1 not in styles.values() and len(set(styles.values())) == len(styles):
        return styles
    return {name: place for place, name in enumerate(styles)}


def _series(rows: pd.DataFrame, chart: Chart, places: dict[Any, Any], index: int, name: object) -> Any:
    lap, colour = index // len(COLOURS) % len(_DASHES), COLOURS[index % len(COLOURS)]
    rows = rows.iloc[np.argsort([places.get(x, 0) for x in rows[chart.x]], kind="stable")]
    at, values = [places.get(x) for x in rows[chart.x]], rows[chart.y].to_numpy(float)
    low, high = (rows[end].to_numpy(float) if end else values for end in (chart.low, chart.high))
    show = percent if is_share(chart.y) else number
    hover = [
        f"{label(name)}{'<br>' * bool(chart.color)}{label(x)}: <b>{label(show(y))}</b>"
        + (label(f" ({show(start)} to {show(end)})") if start < end else "")
        for x, y, start, end in zip(rows[chart.x], values, low, high, strict=True)
    ]
    error = {"array": (high - values).tolist(), "arrayminus": (values - low).tolist(), "thickness": 1.2}
    common = {"name": label(name, 40), "hovertext": hover, "hoverinfo": "text"}
    if chart.kind == "line":
        return go.Scatter(
            x=at,
            y=values.tolist(),
            mode="lines+markers",
            offsetgroup=str(index),
            line={"color": colour, "dash": _DASHES[lap], "width": 2},
            marker={"symbol": _SYMBOLS[index % len(_SYMBOLS)], "size": 8},
            error_y={**error, "width": 0, "color": colour},
            **common,
        )
    return go.Bar(
        x=values.tolist(),
        y=at,
        orientation="h",
        marker={"color": colour, "pattern": {"shape": _PATTERNS[lap]}},
        # A bar of no length would look like a missing one.
        marker_line={"color": colour, "width": (3 * (values == 0)).tolist()},
        text=["0" if value == 0 else "" for value in values],
        textposition="outside",
        textfont={"color": colour, "size": 11},
        constraintext="none",
        error_x={**error, "width": 0, "color": INK},
        **common,
    )


def cross_table(matrix: pd.DataFrame, title: str, *, share: bool = False, reverse: bool = False) -> go.Figure:
    """Players against opponents. Darker is better for the row. On a phone, columns go by their numbers."""
    size, values = max(matrix.shape), matrix.to_numpy()
    digits = decimals_for(np.nanmax(np.abs(values), initial=0))
    style = ".0%" if share else f",.{0 if np.nanmax(np.abs(values), initial=0) >= 100 else digits}~f"
    names = [f"{place}. {name}" for place, name in enumerate(matrix.index, start=1)]
    opponents = [f"{place}. {name}" for place, name in enumerate(matrix.columns, start=1)]
    keys, opponent_keys = ([label(name) for name in each] for each in (names, opponents))
    written = f"%{{z:{style}}}" if size <= _MAX_WRITTEN else ""
    trace = go.Heatmap(
        z=_cells(values, 3 if share else digits + 1),
        x=opponent_keys,
        y=keys,
        colorscale=PALE_BLUES if written else BLUES,
        reversescale=reverse,
        texttemplate=written,
        textfont={"color": INK},
        hovertemplate=f"%{{y}}<br>against %{{x}}<br><b>%{{z:{'.0%' if share else ',~f'}}}</b><extra></extra>",
        **({"zmin": 0, "zmax": 1} if share else {}),
        **_cell_style(title, share, gap=_gap(size)),
    )
    rows, narrow = _player_axis(keys, names)
    columns = {
        **_player_axis(opponent_keys, opponents)[0],
        "side": "top",
        "autorange": True,
        "title": "Opponent",
    }
    numbers = list(map(str, range(1, len(opponents) + 1)))
    if len(opponents) <= _MAX_ROOMY:
        narrow |= {"xaxis.ticktext": numbers, "xaxis.tickangle": 0}
        narrow["xaxis.tickfont.size"] = min(12, max(6, 160 // len(opponents)))
    else:
        step = 10 * math.ceil(len(opponents) / 60)
        narrow |= {"xaxis.tickvals": opponent_keys[step - 1 :: step], "xaxis.tickangle": 0}
        narrow["xaxis.ticktext"] = numbers[step - 1 :: step]
        columns["tickangle"] = 90
    if len(names) <= _MAX_ROOMY:
        height = 250 + len(names) * max(20, min(56, 380 // size))
    else:
        height = 280 + len(names) * 14 if len(names) <= _MAX_LABELLED else 900
    narrow["height"] = 130 + (len(names) * max(14, 200 // size) if len(names) <= _MAX_LABELLED else 400)
    meta = {"narrow": narrow, "written": written if size > _MAX_WRITTEN_ON_A_PHONE else ""}
    return _figure([trace], height, xaxis=columns, yaxis=rows, meta=meta)


def cooperation_map(shares: pd.DataFrame, x_title: str, *, backwards: bool = False) -> go.Figure:
    """A row for each player and a column for each round."""
    names = list(map(str, shares.index))
    keys = [label(f"{place}. {name}") for place, name in enumerate(names, start=1)]
    trace = go.Heatmap(
        z=_cells(shares.to_numpy(), 2),
        x=shares.columns.tolist(),
        y=keys,
        zmin=0,
        zmax=1,
        colorscale=DEFECT_TO_COOPERATE,
        hovertemplate=f"%{{y}}<br>{x_title}: %{{x}}<br><b>%{{z:.0%}}</b> cooperation<extra></extra>",
        **_cell_style("Cooperation", True, gap=_gap(len(names))),
    )
    trace.update(xgap=2 * (shares.shape[1] <= 25))
    rows, narrow = _player_axis(keys, names)
    rounds = {"title": x_title, "showgrid": False, "zeroline": False, "side": "top"}
    rounds |= {"dtick": 1 if shares.shape[1] <= 12 else None, "autorange": "reversed" if backwards else True}
    row = max(18, min(36, 300 // len(names))) if len(names) <= _MAX_ROOMY else 14
    height = 120 + (len(names) * row if len(names) <= _MAX_LABELLED else 560)
    return _figure([trace], height, xaxis=rounds, yaxis=rows, meta={"narrow": narrow})


def population(shares: pd.DataFrame, named: Sequence[str], x_title: str) -> go.Figure:
    """Stacked shares over time. Players that are not `named` are summed in grey."""
    bands = [(label(name, 40), shares[name], colour) for name, colour in zip(named, COLOURS, strict=False)]
    if len(rest := shares.columns.difference(list(named))):
        bands.append((f"{len(rest):,} others", shares[rest].sum(axis=1), FAINT))
    traces = [
        go.Scatter(
            x=shares.index.tolist(),
            y=band.round(4).tolist(),
            name=name,
            stackgroup="all",
            line={"width": 0.7, "color": "white"},
            fillcolor=colour,
            hovertemplate="%{y:.1%}",
        )
        for name, band, colour in bands
    ]
    axes = {
        "xaxis": {"title": x_title},
        "yaxis": {"tickformat": ".0%", "range": [0, 1], "title": "Population"},
    }
    return _figure(traces, 380, hovermode="x unified", legend_traceorder="normal", **axes)


def _figure(traces: list[Any], height: int, **layout: Any) -> go.Figure:
    return (
        go.Figure(traces)
        .update_layout(height=height, **layout)
        .update_layout(template=TEMPLATE, overwrite=True)
    )


def _ticks(places: Any, names: Sequence[object], limit: int) -> dict[str, Any]:
    return {"tickvals": list(places), "ticktext": [label(name, limit) for name in names]}


def _player_axis(keys: list[str], names: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The axis, and how it changes on a narrow screen. Of very many players, every so many are named."""
    axis: dict[str, Any] = {"type": "category", "autorange": "reversed", "showgrid": False}
    axis["ticklabelstandoff"] = 4
    step = math.ceil(len(keys) / _SPARSE_TICKS) if len(keys) > _MAX_LABELLED else 1
    if len(keys) > _MAX_ROOMY:
        axis["tickfont"] = {"size": 10}
    narrow = {"yaxis.ticktext": [label(name, 17) for name in names[::step]], "yaxis.tickfont.size": 11}
    return {**axis, **_ticks(keys[::step], names[::step], 32 if len(keys) <= _MAX_ROOMY else 44)}, narrow


def _gap(size: int) -> int:
    return 2 if size <= _MAX_ROOMY else 1 if size <= _MAX_LABELLED else 0


def _cell_style(title: str, share: bool, gap: int) -> dict[str, Any]:
    bar = {"orientation": "h", "thickness": 9, "len": 210, "lenmode": "pixels", "outlinewidth": 0}
    bar |= {"x": 1, "xanchor": "right", "y": 0, "yanchor": "top", "tickformat": ".0%" if share else None}
    bar |= {"nticks": 5, "title": {"text": title, "side": "bottom", "font": {"size": 12}}}
    return {"xgap": gap, "ygap": gap, "hoverongaps": False, "colorbar": bar}


def _cells(values: Any, decimals: int) -> list[list[float | None]]:
    return [[None if np.isnan(value) else value for value in row] for row in values.round(decimals).tolist()]
