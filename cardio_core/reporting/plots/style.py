"""One colour-blind-safe look, which reads on light and dark backgrounds."""

import base64
import html
import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from cardio_core.cohort.spelling import CONTROL_CHARACTERS
from cardio_core.models import MODELS
from cardio_core.records import Array

BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY = (
    "#1f7fbf",
    "#d55e00",
    "#009e73",
    "#e69f00",
    "#cc79a7",
    "#56b4e9",
    "#8a9099",
)
PALE = "rgba(138,144,153,0.35)"
SERIES = (
    BLUE,
    RED,
    GREEN,
    ORANGE,
    PURPLE,
    SKY,
    "#8c6bb1",
    "#999933",
    "#aa4466",
    "#44aa99",
    "#a6761d",
    "#6677cc",
    "#ee8866",
    "#77aa44",
)
DASHES = ("solid", "dash", "dashdot", "longdash", "dot")
_MODEL_COLOURS = dict(
    zip(MODELS, cycle((BLUE, SERIES[11], SKY, GREEN, ORANGE, PURPLE, RED, *SERIES[6:])), strict=False)
) | {"risk": BLUE}

_LINE, _MOST_LINES = 26, 3
Trace = dict[str, Any]


def plain(text: object, most: int = 48) -> str:
    """Plotly reads some HTML, so users' text is escaped; and it is shortened to fit beside an axis."""
    return html.escape(printable(text, most), quote=False)


def printable(text: object, most: int) -> str:
    return shortened(CONTROL_CHARACTERS.sub(" ", str(text)), most)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def round_between(low: float, high: float, most: int = 9) -> list[Array]:
    """Round values for an axis: first about `most` or fewer, and then finer ones."""
    sizes = np.outer(10.0 ** np.arange(-9, 13), [1, 2, 5]).ravel()
    at = int(np.clip(np.searchsorted(sizes, (high - low) / most), 2, len(sizes) - 1))
    marks = [step * np.arange(np.ceil(low / step), high // step + 1) for step in sizes[[at, at - 2 + (at % 3 == 1)]]]
    if 0 <= low < high / 20:
        marks.append(sizes[(sizes >= max(low, high / 1e4)) & (sizes <= high)][::-1])
    return [np.array([float(f"{mark:.10g}") for mark in own]) for own in marks]


def colour_of(candidate: str) -> str:
    """A model keeps its colour in every plot and every run."""
    return _MODEL_COLOURS.get(candidate.partition("+")[0], GREY)


def translucent(colour: str, opacity: float = 0.18) -> str:
    return f"rgba({','.join(str(int(colour[at : at + 2], 16)) for at in (1, 3, 5))},{opacity})"


def line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", width: float = 2.5, **more: Any) -> Trace:
    style = {"color": colour, "dash": dash, "width": width}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": x,
        "y": y,
        "name": plain(name, 80),
        "showlegend": bool(name),
        "line": style,
    } | more


def band(x: Sequence[float], low: Sequence[float], high: Sequence[float], colour: str) -> Trace:
    return line(
        [*x, *x[::-1]],
        [*high, *low[::-1]],
        "",
        colour,
        width=0,
        fill="toself",
        fillcolor=translucent(colour),
        hoverinfo="skip",
    )


def axis(title: str, form: str = "", **more: Any) -> dict[str, Any]:
    heading = {"text": plain(title, 70), "font": {"size": 14}, "standoff": 8}
    return {
        "title": heading,
        "tickformat": form,
        "tickfont": {"size": 13},
        "automargin": True,
        "zeroline": False,
    } | more


def _lines(label: str) -> list[str]:
    """A label wrapped narrowly enough for a phone. One that is too long even so loses its middle."""
    return textwrap.wrap(printable(label, _MOST_LINES * _LINE), _LINE) or [""]


def rows_axis(labels: Iterable[str], **more: Any) -> dict[str, Any]:
    """Rows from the top down. They are numbered, since two labels may be the same."""
    texts = ["<br>".join(map(plain, _lines(label))) for label in labels]
    ticks = {
        "tickmode": "array",
        "tickvals": list(range(len(texts))),
        "ticktext": texts,
        "range": [len(texts) - 0.4, -0.6],
        "tickfont": {"size": 12},
    }
    return axis("", showgrid=False) | ticks | more


def columns_axis(labels: Iterable[str], title: str = "") -> dict[str, Any]:
    ticks = rows_axis(labels)
    return ticks | {"title": axis(title)["title"], "range": ticks["range"][::-1], "ticklabeloverflow": "allow"}


def rows_height(labels: Sequence[str], each: int = 26) -> int:
    """Room for any two neighbours' labels."""
    lines = [len(_lines(label)) for label in labels]
    needed = max((8 * (upper + lower) for upper, lower in pairwise(lines)), default=0)
    return 110 + max(each, needed) * max(len(labels), 3)


def _margins(traces: list[Trace], x: dict[str, Any], y: dict[str, Any]) -> dict[str, int]:
    """The pixels that labels and a key are likely to need. If they need more, Plotly draws the whole figure again."""
    rows, columns = ([html.unescape(text).split("<br>") for text in one.get("ticktext", ())] for one in (y, x))
    letters = max((len(line) for label in rows for line in label), default=0)
    has_legend = any(trace.get("showlegend") for trace in traces)
    return {
        "l": max(70, 30 + 6 * letters),
        "r": 26,
        "t": 46 if has_legend else 20,
        "b": 40 + 16 * max(map(len, columns), default=1),
    }


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], height: int = 400, **layout: Any) -> Figure:
    """Plotly's own validation would take longer than computing most plots, so only the tests ask for it."""
    shared = {
        "template": {"layout": {}},
        "height": height,
        "margin": _margins(traces, x, y),
        "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.01, "x": 0, "font": {"size": 13}},
        "font": {"size": 14},
        "dragmode": False,
    }
    return Figure({"data": traces, "layout": shared | {"xaxis": x, "yaxis": y} | layout}, _validate=False)


def side_by_side(panels: Sequence[Figure], share_rows: bool = False) -> Figure:
    """Figures as one. If they `share_rows`, only the first has labels. A series that recurs is in the legend once."""
    traces, axes, shapes, named = list[Trace](), dict[str, Any](), [], set[str]()
    gap = 0.03 if share_rows else 0.12
    width = (1 + gap) / len(panels)
    for at, panel in enumerate(one.to_dict() for one in panels):
        # Each panel has two numbers for its axes, since calibration's has a second y.
        x, y, below = (
            f"{letter}{number if number > 1 else ''}"
            for letter, number in (("x", at + 1), ("y", 2 * at + 1), ("y", 2 * at + 2))
        )
        layout = panel["layout"]
        axes[f"xaxis{x[1:]}"] = layout["xaxis"] | {
            "domain": [at * width, min((at + 1) * width - gap, 1)],
            "anchor": below if "yaxis2" in layout else y,
        }
        axes[f"yaxis{y[1:]}"] = layout["yaxis"] | {"anchor": x, "showticklabels": not (share_rows and at)}
        if "yaxis2" in layout:
            axes[f"yaxis{below[1:]}"] = layout["yaxis2"] | {"anchor": x}
        shapes += [shape | {"xref": x} for shape in layout.get("shapes", ())]
        for trace in panel["data"]:
            shown = trace.get("showlegend", True) and trace.get("name") not in named
            traces.append(trace | {"xaxis": x, "yaxis": below if "yaxis" in trace else y, "showlegend": shown})
            named.add(trace.get("name", ""))
    axes["legend"] = {"orientation": "h", "yanchor": "bottom", "y": 1.05, "x": 0}
    height = min(panel.layout.height for panel in panels)
    return figure(
        traces, axes.pop("xaxis"), axes.pop("yaxis"), height if share_rows else 420, shapes=shapes, bargap=0.1, **axes
    )


def svg_address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def picture(svg: str, height: int) -> Figure:
    """A drawing as a figure, so that it goes wherever figures do."""
    image = {"source": svg_address(svg), "xref": "paper", "yref": "paper", "x": 0, "y": 1, "sizex": 1, "sizey": 1}
    return figure([], {"visible": False}, {"visible": False}, height, images=[image], margin=dict.fromkeys("lrtb", 0))


def upright(at: float) -> dict[str, Any]:
    return {
        "type": "line",
        "x0": at,
        "x1": at,
        "y0": 0,
        "y1": 1,
        "yref": "paper",
        "line": {"color": GREY, "dash": "dot", "width": 1.5},
    }


def for_print(screen: Figure) -> dict[str, Any]:
    """The same figure on white paper."""
    rule = {"gridcolor": "#e6e8eb", "linecolor": "#c5c9ce", "showline": True}
    look = {
        "font": {"family": "Arial, Helvetica, sans-serif", "size": 13, "color": "#1c2430"},
        "xaxis": rule,
        "yaxis": rule,
    }
    drawn = screen.to_dict()
    drawn["layout"]["template"] = {"layout": look | {"paper_bgcolor": "white", "plot_bgcolor": "white"}}
    return dict(drawn)
