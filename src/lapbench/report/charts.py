"""The figures of motion: where the instruments were, the paths of their tips, and a person's figures over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from PIL import Image

from lapbench.report.drawing import COLOURS, Area, Label, Lines, Panel, Shape, picture
from lapbench.report.page import Picture
from lapbench.report.text import formatted

PANEL_PX = 330
MOST_INSTRUMENTS = 16
# A panel cannot show more points than this, and they would only make the page heavy.
MOST_POINTS = 8000
LONGEST_TITLE = 42
GRID = "#dde3e9"
# Black through purple and orange to pale yellow, which also reads in grey.
HEAT_COLOURS = np.array([(0, 0, 4), (81, 18, 124), (183, 55, 121), (252, 137, 97), (252, 253, 191)])


def _title(text: str) -> Label:
    return Label(4, 15, text if len(text) <= LONGEST_TITLE else text[: LONGEST_TITLE - 1] + "…", size_px=13)


def heat_image(cells: ArrayLike, most: float) -> Image.Image:
    """Cells of shape (rows, columns) in colours, from 0 to `most`."""
    image = Image.fromarray((255 * np.asarray(cells) / (most or 1)).clip(0, 255).round().astype(np.uint8))
    stops = np.linspace(0, 255, len(HEAT_COLOURS))
    palette = np.stack([np.interp(range(256), stops, channel) for channel in HEAT_COLOURS.T], axis=1)
    image.putpalette(palette.astype(np.uint8).tobytes())
    return image


def heat_maps(name: str, maps: Mapping[str, ArrayLike], most: float, synthetic: bool, fold: str = "") -> Picture:
    """A panel for each case, with the mean number of boxes over each cell of its frame, on one scale up to `most`."""
    width_px = PANEL_PX - 8
    scale = heat_image([np.linspace(0, 1, 64)], 1)
    panels = []
    for case, cells in maps.items():
        image = heat_image(cells, most)
        height_px = round(width_px * image.height / image.width)
        below = 22 + height_px
        shapes: list[Shape] = [
            _title(case),
            Area(4, 22, width_px, height_px, image),
            Label(4, below + 16, "0"),
            Area(18, below + 7, 110, 10, scale),
            Label(134, below + 16, f"{most:.2g} (boxes per frame)"),
        ]
        panels.append(Panel(PANEL_PX, below + 26, shapes))
    caption = "The brighter a place in the picture, the longer an instrument was there."
    return picture(name, "Where the instruments were", caption, panels, synthetic, fold)


def _round_step(at_least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is so large."""
    power = 10.0 ** floor(log10(at_least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= at_least)


def trajectories(paths: pd.DataFrame, unit: str, synthetic: bool) -> Picture:
    """A panel for each `name`, with a line for each `stretch` of `x` and `y`, all at one scale."""
    room_px = np.array([PANEL_PX - 24, 180])
    low = paths[["x", "y"]].min().to_numpy(float)
    extent = np.maximum(paths[["x", "y"]].max().to_numpy(float) - low, 1e-3)
    px_per_unit = (room_px / extent).min()
    corner_px = np.array([12, 28]) + (room_px - extent * px_per_unit) / 2
    bar = _round_step(30 / px_per_unit)
    longest = paths["name"].value_counts().index[:MOST_INSTRUMENTS]
    panels = []
    for name, rows in paths[paths["name"].isin(longest)].groupby("name"):
        rows = rows.iloc[:: ceil(len(rows) / MOST_POINTS)]
        points = corner_px + (rows[["x", "y"]].to_numpy(float) - low) * px_per_unit
        stretches = np.split(points, np.flatnonzero(np.diff(rows["stretch"])) + 1)
        shapes: list[Shape] = [
            _title(str(name)),
            Area(4, 22, PANEL_PX - 8, 192, "#f1f5f8"),
            Lines([line if len(line) > 1 else line.repeat(2, axis=0) for line in stretches], COLOURS[0], 0.8),
            Lines([np.array([[5, 226], [5 + bar * px_per_unit, 226]])], "#000000", 2),
            Label(12 + bar * px_per_unit, 230, f"{bar:g} {unit}"),
        ]
        panels.append(Panel(PANEL_PX, 240, shapes))
    return picture("trajectories", "Trajectories", "The path of each instrument, at one scale.", panels, synthetic)


@dataclass(frozen=True)
class Trend:
    """One figure of one person's cases, in the order of their dates."""

    title: str
    dates: pd.Series
    values: np.ndarray
    errors: np.ndarray
    """In the values' unit; NaN where not known."""
    quartiles: np.ndarray | None
    """The lower quartile, median and upper quartile of the others' cases."""
    is_share: bool


def trend_panel(trend: Trend) -> Panel:
    """The person's cases as dots with error bars, over a band for the middle half of the others'."""
    left, right, top, bottom = 52, PANEL_PX - 12, 28, 150
    reach = np.nan_to_num(trend.errors)
    shown = np.concatenate(
        [trend.values - reach, trend.values + reach, [] if trend.quartiles is None else trend.quartiles]
    )
    step = _round_step(max(np.ptp(shown), 0.1 * np.abs(shown).max()) / 4 or 1)
    first = floor(shown.min() / step)
    ticks = step * np.arange(first, max(ceil(shown.max() / step), first + 1) + 1)

    def y_of(values: ArrayLike) -> np.ndarray:
        return np.interp(np.asarray(values), ticks[[0, -1]], [bottom, top])

    days = (trend.dates - trend.dates.min()).dt.total_seconds().to_numpy()
    x = left + 8 + (right - left - 16) * (days / days.max() if days.max() else np.full(len(days), 0.5))
    points = np.stack([x, y_of(trend.values)], axis=1)
    shapes: list[Shape] = [_title(trend.title)]
    if trend.quartiles is not None:
        lower, _, upper = y_of(trend.quartiles)
        shapes.append(Area(left, upper, right - left, lower - upper, "#fbe9c0"))
    shapes.append(Lines([np.array([[left, y], [right, y]]) for y in y_of(ticks)], GRID))
    for tick, y in zip(ticks, y_of(ticks), strict=True):
        text = f"{100 * tick:zg}%" if trend.is_share else formatted(tick, ",g")
        shapes.append(Label(left - 5, y + 4, text, "end"))
    if trend.quartiles is not None:
        median = y_of(trend.quartiles)[1]
        shapes.append(Lines([np.array([[left, median], [right, median]])], COLOURS[1], 2))
    bars = np.stack([x, y_of(trend.values - reach), x, y_of(trend.values + reach)], axis=1).reshape(-1, 2, 2)
    shapes += [
        Lines([points], COLOURS[4]),
        Lines(list(bars), COLOURS[0], 1.5),
        Lines(list(points[:, None].repeat(2, axis=1)), COLOURS[0], 6),
        Label(left, bottom + 17, f"{trend.dates.min():%Y-%m-%d}"),
        Label(right, bottom + 17, f"{trend.dates.max():%Y-%m-%d}", "end"),
    ]
    return Panel(PANEL_PX, bottom + 26, shapes)
