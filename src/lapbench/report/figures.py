"""The benchmark's figures, drawn by matplotlib."""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lapbench.report.drawing import COLOURS as COLOURS
from lapbench.report.page import Picture, Tile, data_address
from lapbench.report.text import labelled

WIDTH_IN = 10
DOTS_PER_IN = 100

matplotlib.rcParams.update(
    {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
        "svg.fonttype": "none",
        "svg.hashsalt": "lapbench",
    }
)


def styles() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each line, without end."""
    for colour, marker in zip(cycle(COLOURS), cycle("os^Dv")):
        yield {"color": colour, "marker": marker, "markersize": 3.5}


def whole_ticks(panel: Axes) -> None:
    """For an x axis that counts."""
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.grid(alpha=0.25)


def panels(count: int, height_in: float, columns: int = 3) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of `count` panels, each so many inches high."""
    columns = min(count, columns)
    rows = ceil(count / columns)
    width_in = WIDTH_IN if columns > 1 else 0.6 * WIDTH_IN
    figure = Figure((width_in, 0.4 + height_in * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def finish(figure: Figure, name: str, title: str, synthetic: bool) -> Picture:
    """Adds the title, and renders the figure as PNG, SVG and PDF. The files hold no date, so reruns are equal."""
    figure.suptitle(labelled(title, synthetic), fontweight="bold")
    files = {}
    for suffix, metadata in (("png", {}), ("svg", {"Date": None}), ("pdf", {"CreationDate": None})):
        content = io.BytesIO()
        figure.savefig(content, format=suffix, dpi=DOTS_PER_IN, metadata=metadata)
        figure.set_layout_engine(None)  # Finding the layout is most of the work, and once is enough.
        files[suffix] = content.getvalue()
    tile = Tile(data_address("image/png", files["png"]), round(figure.get_figwidth() * DOTS_PER_IN))
    return Picture(name, title, [tile], files)


def lines(
    name: str, title: str, rows: pd.DataFrame, x: str, y: str, labels: tuple[str, str], synthetic: bool
) -> Picture:
    """One panel for each `panel` in the rows, and one line for each `method`, on a common y axis."""
    groups = rows.groupby("panel", sort=False)
    figure, axes = panels(len(groups), 2.6)
    for panel, (heading, points) in zip(axes, groups, strict=True):
        for (method, line), style in zip(points.groupby("method", sort=False), styles(), strict=False):
            panel.plot(line[x], line[y].astype(float), label=method, **style)
        panel.set(title=heading, xlabel=labels[0], ylabel=labels[1], ylim=(min(0, rows[y].min()) - 0.02, 1.02))
        whole_ticks(panel)
    axes[0].legend(frameon=False, fontsize=8)
    return finish(figure, name, title, synthetic)


def confusion_matrix(panel: Axes, counts: np.ndarray, labels: Sequence[object], title: str) -> None:
    """Each true kind's shares."""
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        panel.text(column, row, f"{share:.0%}" if share else "", ha="center", va="center", fontsize=8, color=colour)
    names = [str(label) for label in labels]
    panel.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 2 else 0)
    panel.set_yticks(range(len(names)), names)
    panel.set(xlabel="named", ylabel="true")
    panel.set_title(title, fontsize=9)


def tool_confusions(name: str, confusions: Mapping[str, Mapping[str, Any]], synthetic: bool) -> Picture:
    """A confusion matrix of the tools for each title in `confusions`."""
    figure, axes = panels(len(confusions), 4.2, columns=2)
    for panel, (title, confusion) in zip(axes, confusions.items(), strict=True):
        confusion_matrix(panel, np.array(confusion["counts"]), confusion["tools"], title)
    return finish(figure, name, "Test boxes with a score of 0.25 or more", synthetic)
