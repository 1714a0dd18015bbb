"""The report's charts as PDF, drawn with matplotlib, since Plotly can do that only through a browser."""

import base64
import html
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from plotly.colors import unlabel_rgb

from ipd_benchmarks._report.chart_style import FAINT, GRID, INK
from ipd_benchmarks._report.games import game_data
from ipd_benchmarks._report.wording import decimals_for, number, percent, shortened
from ipd_env import Match

# In inches: the width of a paper's text, what one of the page's pixels becomes, and a plot's least width.
_WIDTH, _PIXEL, _LEAST_PLOT = 6.5, 1 / 115, 3.5
_FONT = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "font.family": _FONT,
    "font.size": 8,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "legend.frameon": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_DASHES = {"solid": "-", "dash": "--", "dot": ":"}
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "x": "X"}
_SEAT_COLOURS = (INK, "#B0508A")
# Above this, cells go in as one picture: as shapes they would make the file slow to open.
_MAX_SHAPES = 10_000


def of_figure(figure: Any) -> bytes:
    """One of the report's Plotly figures: bars, lines, dots, stacked bands or a heat map."""
    layout, first = figure.layout, figure.data[0]
    with _drawing(layout.height * _PIXEL) as (axes, file):
        legend: list[Any] = []
        if first.type == "heatmap":
            _heat_map(axes, first, layout)
        else:
            draw = _bars if first.type == "bar" else _bands if first.stackgroup else _lines
            legend = draw(axes, figure.data)
            for name in "xy":
                _scale(axes, name, layout[f"{name}axis"])
        if legend and layout.showlegend is not False:
            _legend(axes, legend, [_text(trace.name) for trace in figure.data])
        _save(axes, file)
    return file.getvalue()


def of_lattice(lattice: dict[str, Any]) -> bytes:
    """Its last generation."""
    (rows, columns), (generation, packed) = lattice["shape"], lattice["frames"][-1]
    data = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
    planes = np.unpackbits(data.reshape(lattice["planes"], -1), axis=1)[:, : rows * columns]
    kinds = (1 << np.arange(len(planes))) @ planes
    names, colours = zip(*lattice["key"], strict=True)
    with _drawing(4.5) as (axes, file):
        cells = np.array(lattice["entries"])[kinds].reshape(rows, columns)
        axes.imshow(cells, ListedColormap(colours), vmin=-0.5, vmax=len(colours) - 0.5, interpolation="none")
        axes.set(xticks=[], yticks=[], xlabel=f"Generation {generation:,}")
        _legend(axes, [Patch(color=colour) for colour in colours], list(map(_drawable, names)))
        _save(axes, file)
    return file.getvalue()


def of_match(match: Match, unplayed: bool) -> bytes:
    """Both totals by round, above the moves. If `unplayed`, a round with a time-out pays nothing."""
    game, moves = game_data(match.rules), np.array(match.actions).T
    table, rounds = game["table"], np.arange(match.rounds + 1)
    fallbacks = np.zeros(moves.shape, bool)
    for (round, seat), decision in match.decisions.items():
        fallbacks[seat, round] = decision.fallback
    marks = {("slip", "D"): moves != np.array(match.intended).T, ("fallback", "s"): fallbacks}
    palette = list(map(_colour, table["palette"]))
    # By name, and a number that keeps equal names apart: a seat, or below zero for marks and moves.
    legend: dict[tuple[str, int], Any] = {}
    with _drawing(3.2) as (axes, file):
        for seat, colour in enumerate(_SEAT_COLOURS):
            paid = np.array(table["payoffs"][seat], float)[moves[seat], moves[1 - seat]]
            totals = np.append(0, np.where(fallbacks.any(axis=0) & unplayed, 0, paid).cumsum())
            (line,) = axes.plot(rounds, totals, color=colour, linewidth=2 - seat * 0.7)
            legend[shortened(match.players[seat], 60), seat] = line
            for (name, symbol), marked in marks.items():
                if len(at := np.flatnonzero(marked[seat]) + 1):
                    (legend[name, -1],) = axes.plot(at, totals[at], symbol, color=colour, ms=4, mfc="none")
            if match.scores != match.raw_scores:
                ends = [match.rounds, match.rounds + max(1, match.rounds / 12)]
                scores = [match.raw_scores[seat], match.scores[seat]]
                (legend["settlement", -1],) = axes.plot(ends, scores, ":", color=colour)
            for move in np.unique(moves[seat]):
                shade = table["shades"][seat][move]
                legend[game["actions"][seat][move], -2 - shade] = Patch(color=palette[shade])
        strip = axes.inset_axes((0, -0.17, 1, 0.13), sharex=axes)
        shades = np.array([np.array(table["shades"][seat])[moves[seat]] for seat in (0, 1)])
        cells = np.ma.masked_array(shades, fallbacks & unplayed)
        colours = ListedColormap(palette)
        strip.pcolormesh(rounds + 0.5, [0, 1, 2], cells, cmap=colours, vmin=-0.5, vmax=colours.N - 0.5)
        names = [_drawable(shortened(name, 20)) for name in match.players]
        strip.set(xlabel="Round", ylim=(2, 0), yticks=[0.5, 1.5], yticklabels=names)
        strip.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.tick_params(labelbottom=False)
        axes.set_ylabel("Total (lower is better)" if match.rules.lower_is_better else "Total score")
        axes.grid(axis="y")
        entries = sorted(legend, key=lambda entry: entry[1] < 0)
        _legend(axes, [legend[entry] for entry in entries], [_drawable(name) for name, _ in entries])
        _save(axes, file)
    return file.getvalue()


@contextmanager
def _drawing(height: float) -> Iterator[tuple[Axes, io.BytesIO]]:
    """In our style, whatever the user has set for other plots."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield Figure((_WIDTH, height)).add_axes((0, 0, 1, 0.8)), io.BytesIO()


def _save(axes: Axes, file: io.BytesIO) -> None:
    """The plot gives up the room that its labels take. With no date, the same run gives the same file."""
    figure: Any = axes.figure
    box = axes.yaxis.get_tightbbox()
    labels = (axes.bbox.x0 - box.x0) / figure.dpi if box else 0
    figure.set_figwidth(max(_LEAST_PLOT, _WIDTH - labels))
    figure.savefig(file, format="pdf", bbox_inches="tight", pad_inches=0.04, metadata={"CreationDate": None})


def _legend(axes: Axes, handles: list[Any], names: list[str]) -> None:
    columns = max(1, 72 // (7 + max(map(len, names))))
    legend = axes.legend(handles, [""] * len(names), loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
    # Set afterwards, since matplotlib may drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _scale(axes: Axes, name: str, given: Any) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    if given.tickvals is not None:
        axis.set_ticks(given.tickvals, list(map(_text, given.ticktext)))
        if name == "x" and sum(map(len, given.ticktext)) > 80:
            axes.tick_params("x", labelrotation=90)
    elif given.tickformat:
        axis.set_major_formatter(PercentFormatter(1))
    elif given.dtick:
        axis.set_major_locator(MaxNLocator(integer=True))
    if given.range:
        axes.set(**{f"{name}lim": given.range})
    axis.set_label_text(_text(given.title.text or ""))
    axis.grid(given.showgrid is not False)


def _whiskers(error: Any) -> Any:
    return None if error.array is None else np.array([error.arrayminus, error.array], float).clip(0)


def _bars(axes: Axes, traces: Any) -> list[Any]:
    thickness, handles = 0.72 / len(traces), []
    for place, trace in enumerate(traces):
        values = np.array(trace.x, float)
        at = np.array(trace.y, float) + (place - (len(traces) - 1) / 2) * thickness
        style = {"color": trace.marker.color, "hatch": trace.marker.pattern.shape * 3}
        whiskers = {"xerr": _whiskers(trace.error_x), "error_kw": {"ecolor": INK, "elinewidth": 0.8}}
        axes.barh(at, values, thickness * 0.92, **style, **whiskers)
        for height in at[values == 0]:  # a bar of no length would look like a missing one
            axes.text(0, height, " 0", color=trace.marker.color, va="center", size=7)
        handles.append(Patch(facecolor=style["color"], hatch=style["hatch"]))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    return handles


def _lines(axes: Axes, traces: Any) -> list[Any]:
    gaps = np.diff(np.unique(np.array([x for trace in traces for x in trace.x], float)))
    # Series are nudged apart, so that equal ones don't hide each other.
    nudge = 0.12 * np.nanmin(gaps) / len(traces) if np.isfinite(gaps).any() else 0
    return [
        axes.errorbar(
            np.array(trace.x, float) + (place - (len(traces) - 1) / 2) * nudge,
            np.array(trace.y, float),
            _whiskers(trace.error_y),
            _whiskers(trace.error_x),
            color=trace.line.color or trace.marker.color,
            linestyle=_DASHES.get(trace.line.dash, "none"),
            marker=_SYMBOLS.get(trace.marker.symbol, "o"),
            markersize=4,
            linewidth=1.2,
        ).lines[0]
        for place, trace in enumerate(traces)
    ]


def _bands(axes: Axes, traces: Any) -> list[Any]:
    axes.margins(x=0)
    colours = [trace.fillcolor for trace in traces]
    return list(axes.stackplot(traces[0].x, [trace.y for trace in traces], colors=colours))


def _heat_map(axes: Axes, trace: Any, layout: Any) -> None:
    values = np.array(trace.z, float)
    colours = [colour for _, colour in trace.colorscale]
    scale = LinearSegmentedColormap.from_list("", colours[::-1] if trace.reversescale else colours)
    is_numbered = layout.xaxis.tickvals is None
    xs, ys = np.array(trace.x if is_numbered else range(values.shape[1])), np.arange(len(values))
    edges = np.append(xs, xs[-1] + 1) - 0.5, np.append(ys, len(ys)) - 0.5
    style = {"cmap": scale, "vmin": trace.zmin, "vmax": trace.zmax}
    if values.size > _MAX_SHAPES:
        extent = (edges[0][0], edges[0][-1], edges[1][-1], edges[1][0])
        cells: Any = axes.imshow(values, aspect="auto", interpolation="none", extent=extent, **style)
    else:
        cells = axes.pcolormesh(*edges, values, edgecolors="white" if trace.xgap else "face", lw=0.3, **style)
    axes.set_ylim(len(ys) - 0.5, -0.5)
    for axis, keys, given in ((axes.xaxis, trace.x, layout.xaxis), (axes.yaxis, trace.y, layout.yaxis)):
        if given.tickvals is not None:
            places = [keys.index(key) for key in given.tickvals]
            axis.set_ticks(places, list(map(_text, given.ticktext)), size=5 if len(places) > 30 else 8)
        axis.set_label_text(_text(given.title.text or ""))
    if is_numbered:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if layout.xaxis.autorange == "reversed":
        axes.invert_xaxis()
    axes.xaxis.set_label_position("top")
    axes.tick_params("x", labeltop=True, labelbottom=False, labelrotation=0 if is_numbered else 90)
    axes.spines[:].set_visible(False)
    is_share = bool(trace.colorbar.tickformat)
    if trace.texttemplate:
        largest = np.nanmax(np.abs(values), initial=0)
        decimals = 0 if largest >= 100 else decimals_for(largest)
        for row, column in np.argwhere(~np.isnan(values)):
            text = percent(values[row, column]) if is_share else number(values[row, column], decimals)
            axes.text(column, row, text, ha="center", va="center", size=5.5 if len(xs) > 10 else 8)
    inch = 1 / (axes.bbox.height / axes.figure.dpi)
    bar = axes.inset_axes((0.6, -0.2 * inch, 0.4, 0.08 * inch))
    ticks = {"format": PercentFormatter(1)} if is_share else {}
    title = _text(trace.colorbar.title.text)
    axes.figure.colorbar(cells, bar, orientation="horizontal", label=title, **ticks)  # type: ignore[arg-type]


def _colour(colour: str) -> str:
    return colour if colour.startswith("#") else to_hex(np.array(unlabel_rgb(colour)) / 255)


def _text(label: str) -> str:
    """What was written for Plotly, as it reads."""
    return _drawable(html.unescape(label))


def _drawable(text: str) -> str:
    """A character that the font lacks goes by its code point, so that names can still be told apart."""
    return "".join(each if ord(each) in _characters() else f"[U+{ord(each):04X}]" for each in text)


@cache
def _characters() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())
