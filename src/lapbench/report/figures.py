"""The few kinds of figure that the pages use."""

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

from lapbench.report.page import Picture, labelled

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
WIDTH_IN = 10

matplotlib.rcParams.update(
    {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": 10}
)


def styles() -> Iterator[dict[str, Any]]:
    for colour, marker in zip(cycle(COLOURS), cycle("os^Dv")):
        yield {"color": colour, "marker": marker, "markersize": 3.5}


def whole_ticks(panel: Axes) -> None:
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panel.grid(alpha=0.25)


def panels(count: int, height_in: float, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = ceil(count / columns)
    width_in = WIDTH_IN if columns > 1 else 0.6 * WIDTH_IN
    figure = Figure((width_in, 0.4 + height_in * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def finish(figure: Figure, name: str, title: str, synthetic: bool) -> Picture:
    figure.suptitle(labelled(title, synthetic), fontweight="bold")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return Picture(name, title, png.getvalue())


def lines(
    name: str, title: str, rows: pd.DataFrame, x: str, y: str, labels: tuple[str, str], synthetic: bool
) -> Picture:
    """One panel for each `panel` in the rows, and one line for each `method`, on a common y axis."""
    groups = rows.groupby("panel", sort=False)
    figure, axes = panels(len(groups), 2.6)
    for panel, (heading, own) in zip(axes, groups, strict=True):
        for (method, line), style in zip(own.groupby("method", sort=False), styles(), strict=False):
            panel.plot(line[x], line[y].astype(float), label=method, **style)
        panel.set(title=heading, xlabel=labels[0], ylabel=labels[1], ylim=(min(0, rows[y].min()) - 0.02, 1.02))
        whole_ticks(panel)
    axes[0].legend(frameon=False, fontsize=8)
    return finish(figure, name, title, synthetic)


def heat_maps(name: str, maps: Mapping[str, Sequence[Sequence[float]]], synthetic: bool) -> Picture:
    figure, axes = panels(len(maps), 2.5)
    most = max(np.max(cells) for cells in maps.values()) or 1
    for panel, (case, cells) in zip(axes, maps.items(), strict=True):
        image = panel.imshow(np.asarray(cells), cmap="magma", vmin=0, vmax=most)
        panel.set_title(case)
        panel.set_axis_off()
    figure.colorbar(image, ax=axes, shrink=0.8, label="boxes per frame")
    return finish(figure, name, "Where the instruments were", synthetic)
