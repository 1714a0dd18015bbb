"""The style that all charts share. Okabe and Ito chose the colours, for colour-blind readers too."""

import html
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from ipd_benchmarks._report.wording import shortened

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#33373D")
INK, FAINT, GRID = "#1B2028", "#B9C0C9", "#E7EAEE"
# With more players than this, their rows are set closer.
MAX_ROOMY = 40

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


def styled_figure(traces: list[Any], height: int, **layout: Any) -> go.Figure:
    return (
        go.Figure(traces)
        .update_layout(height=height, **layout)
        .update_layout(template=TEMPLATE, overwrite=True)
    )


def named_ticks(places: Any, names: Sequence[object], limit: int) -> dict[str, Any]:
    return {"tickvals": list(places), "ticktext": [label(name, limit) for name in names]}
