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
from numpy.typing import ArrayLike

from lapbench.report.page import Picture, labelled

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
WIDTH_IN = 10
MOST_INSTRUMENTS = 16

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


def heat_maps(name: str, maps: Mapping[str, ArrayLike], synthetic: bool) -> Picture:
    figure, axes = panels(len(maps), 2.5)
    most = max(np.max(cells) for cells in maps.values()) or 1
    for panel, (case, cells) in zip(axes, maps.items(), strict=True):
        image = panel.imshow(np.asarray(cells), cmap="magma", vmin=0, vmax=most)
        panel.set_title(case)
        panel.set_axis_off()
    figure.colorbar(image, ax=axes, shrink=0.8, label="boxes per frame")
    return finish(figure, name, "Where the instruments were", synthetic)


def confusion_matrix(panel: Axes, counts: np.ndarray, labels: Sequence[object], title: str) -> None:
    """Each true kind's shares."""
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        panel.text(column, row, f"{share:.0%}" if share else "", ha="center", va="center", fontsize=7, color=colour)
    names = [str(label) for label in labels]
    panel.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2))
    panel.set_yticks(range(len(names)), names)
    panel.set(xlabel="named", ylabel="true")
    panel.set_title(title, fontsize=9)


def tool_confusions(name: str, confusions: Mapping[str, Mapping[str, Any]], synthetic: bool) -> Picture:
    figure, axes = panels(len(confusions), 4.2, columns=2)
    for panel, (title, own) in zip(axes, confusions.items(), strict=True):
        confusion_matrix(panel, np.array(own["counts"]), own["tools"], title)
    return finish(figure, name, "Test boxes with a score of 0.25 or more", synthetic)


def trajectories(paths: pd.DataFrame, unit: str, synthetic: bool) -> Picture:
    """A panel for each `name`, with a line for each `stretch` of `x` and `y`."""
    instruments = paths[paths["name"].isin(paths["name"].value_counts().index[:MOST_INSTRUMENTS])].groupby("name")
    figure, axes = panels(len(instruments), 2.0, columns=4)
    for panel, (name, rows) in zip(axes, instruments, strict=True):
        points = np.insert(rows[["x", "y"]].to_numpy(), np.flatnonzero(np.diff(rows["stretch"])) + 1, np.nan, axis=0)
        panel.plot(*points.T, color=COLOURS[0], linewidth=0.7, alpha=0.8)
        panel.update_datalim(paths[["x", "y"]].agg(["min", "max"]))
        panel.set(title=name, aspect="equal")
        panel.tick_params(labelsize=7)
        panel.invert_yaxis()
    return finish(figure, "trajectories", f"Trajectories, in {unit}", synthetic)
