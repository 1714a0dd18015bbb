"""Two learners' curves as a web page."""

from collections.abc import Mapping, Sequence
from html import escape

from plotly.subplots import make_subplots

from ipd_baselines._rl.curve import BLUE, VERMILION, axis_title
from ipd_baselines._rl.evaluation import measure_of
from ipd_env import Rules


def pair_page(points: Sequence[Mapping[str, float]], rules: Rules, titles: Sequence[str]) -> str:
    """One self-contained HTML page."""
    panels = {"cooperation": "share of cooperative moves"} if rules.dilemma else {}
    panels[measure_of(rules)] = axis_title(rules)
    figure = make_subplots(rows=len(panels), shared_xaxes=True, vertical_spacing=0.06)
    for row, (measure, axis) in enumerate(panels.items(), 1):
        for seat, colour in enumerate((BLUE, VERMILION)):
            for prefix, label, dash in (("", "its best moves", "solid"), ("training_", "exploring", "dot")):
                name = f"seat {seat}, {titles[seat]}: {label}"
                figure.add_scatter(
                    x=[point["steps"] for point in points],
                    y=[point[f"{prefix}{measure}_{seat}"] for point in points],
                    name=name,
                    legendgroup=name,
                    showlegend=row == 1,
                    connectgaps=True,
                    mode="lines",
                    # The first seat's line is wider, so that it shows where the two agree.
                    line={"color": colour, "dash": dash, "width": 2 if seat else 4},
                    row=row,
                    col=1,
                )
        figure.update_yaxes(title=axis, range=[-0.03, 1.03] if measure == "cooperation" else None, row=row)
    figure.update_xaxes(title="training steps", row=len(panels))
    figure.update_layout(
        title={"text": " against ".join(titles), "subtitle": {"text": escape(str(rules), quote=False)}},
        template="plotly_white",
        legend={"orientation": "h", "y": -0.15},
    )
    return str(figure.to_html(include_plotlyjs=True, div_id="curve", config={"displaylogo": False}))
