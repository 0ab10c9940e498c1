"""Figures of grade predictions. `scores` maps each method's label to its summary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lapbench.report.figures import COLOURS, WIDTH_IN, confusion_matrix, finish, panels, styles, whole_ticks
from lapbench.report.grade_names import scale_title
from lapbench.report.page import Picture

Results = Mapping[str, Any]
MOST_THUMBNAILS = 8


def distributions(counts: pd.DataFrame, synthetic: bool) -> Picture:
    """`counts` has a row for each scale and grade, and a column for each part."""
    scales = counts.groupby(level=0, sort=False)
    figure, axes = panels(len(scales), 2.2)
    for panel, (scale, rows) in zip(axes, scales, strict=True):
        rows.droplevel(0).plot.bar(
            ax=panel, stacked=True, color=COLOURS, legend=False, rot=0, title=scale, ylabel="cases"
        )
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return finish(figure, "distributions", "Cases by grade in the single split", synthetic)


def curves(name: str, title: str, scores: Results, synthetic: bool) -> Picture:
    """Top-1 and QWK by window, and reliability."""
    figure, (top1, qwk, reliability) = panels(3, 3.3)
    reliability.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for (method, each), style in zip(scores.items(), styles(), strict=False):
        windows = pd.DataFrame(each["by_window"], dtype=float)
        bins = pd.DataFrame(each["reliability"])
        top1.plot(windows["window"], windows["top1"], label=method, **style)
        qwk.plot(windows["window"], windows["qwk"], **style)
        bins = bins[bins["answers"] >= 0.02 * bins["answers"].sum()]
        reliability.plot(bins["confidence"], bins["accuracy"], **style)
    for panel, score in ((top1, "Top-1"), (qwk, "QWK")):
        panel.set(title=f"{score} by window", xlabel=f"window ({each['cases']} cases in each)")
        panel.set_ylim(min(0, panel.get_ylim()[0]), 1.02)
        whole_ticks(panel)
    reliability.set(title="Reliability", xlabel="confidence in the top grade", ylabel="share right")
    figure.legend(loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return finish(figure, name, title, synthetic)


def confusions(name: str, title: str, scores: Results, synthetic: bool) -> Picture:
    """Each method's confusion matrix."""
    figure, axes = panels(len(scores), 2.2, columns=4)
    for panel, (method, each) in zip(axes, scores.items(), strict=True):
        confusion_matrix(panel, np.array(each["confusion"]), each["grades"], method)
    return finish(figure, name, title, synthetic)


def timelines(name: str, title: str, answers: Results, synthetic: bool) -> Picture:
    """For each method, a row for each case: its true grade, and the grade named at each window."""
    figure, axes = panels(len(answers), 2.4, columns=4)
    grades = np.unique([grade for each in answers.values() for grade in (*each["truth"], *np.ravel(each["named"]))])
    colours = colormaps["viridis"](np.linspace(0, 1, len(grades)))
    for panel, (method, each) in zip(axes, answers.items(), strict=True):
        for cells, left in ((np.array(each["truth"])[:, None], -1.2), (np.array(each["named"]), 0.5)):
            extent = (left, left + cells.shape[1], 0, 1)
            panel.imshow(colours[np.searchsorted(grades, cells)], aspect="auto", extent=extent, interpolation="nearest")
        last = len(each["named"][0])
        panel.set_xticks([-0.7, (last + 1) // 2, last], ["true", f"window {(last + 1) // 2}", str(last)])
        panel.set(xlim=(-1.2, last + 0.5), yticks=[], ylabel=f"{len(each['cases'])} cases")
        panel.set_title(method, fontsize=9)
    keys = [Patch(color=colour, label=f"grade {grade}") for grade, colour in zip(grades, colours, strict=True)]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=8)
    return finish(figure, name, title, synthetic)


def attention(name: str, scale: str, result: Results, synthetic: bool) -> Picture:
    """SCA's attention over time and, where the result has frames, within those that get most."""
    time_s = np.array(result["time_s"])
    weights = np.array(result["weights"])
    frames = result.get("frames", [])
    shares = weights.sum((1, 2))
    figure = Figure((WIDTH_IN, 3.6 if frames else 2.2), layout="constrained")
    grid = figure.add_gridspec(2 if frames else 1, MOST_THUMBNAILS)
    panel = figure.add_subplot(grid[0, :])
    panel.vlines(time_s, 0, shares, color=COLOURS[0], linewidth=6)
    panel.axhline(1 / len(shares), color="0.6", linewidth=1)
    panel.set(xlabel="frames of the local snapshots (s)", ylabel="share", ylim=(0, None))
    for column, at in enumerate(sorted(np.argsort(-shares)[:MOST_THUMBNAILS]) if frames else []):
        pixels = np.frombuffer(bytes.fromhex(frames[at]), np.uint8)
        panel = figure.add_subplot(grid[1, column])
        panel.imshow(pixels.reshape(round((len(pixels) / 3) ** 0.5), -1, 3), extent=(0, 1, 0, 1))
        shade = np.zeros((*weights[at].shape, 4))
        shade[..., 3] = 0.85 * (1 - weights[at] / weights.max())
        panel.imshow(shade, extent=(0, 1, 0, 1), interpolation="bilinear")
        panel.set_title(f"{time_s[at]:g} s")
        panel.set_axis_off()
    return finish(figure, name, f"{scale}: SCA's attention in {result['case']}", synthetic)


def ablations(cells: pd.DataFrame, axes_titles: Mapping[str, str], score: str, name: str, synthetic: bool) -> Picture:
    """One panel for each ablated setting, and in it one line with intervals for each scale."""
    by_axis = cells.groupby("axis", sort=False)
    figure, axes = panels(len(by_axis), 2.6)
    for panel, (axis, axis_cells) in zip(axes, by_axis, strict=True):
        by_scale = axis_cells.groupby("scale", sort=False)
        step = 0.02 * (np.ptp(axis_cells["value"]) or 1)
        for number, ((scale, line), style) in enumerate(zip(by_scale, styles(), strict=False)):
            # The scales stand a little apart, so that their bars do not hide each other.
            values = line["value"] + step * (number - (len(by_scale) - 1) / 2)
            ends = np.array([each[score] or [np.nan, np.nan] for each in line["intervals"]])
            panel.plot(values, line[score].astype(float), label=scale_title(scale), **style)
            panel.vlines(values, *ends.T, color=style["color"], linewidth=1, alpha=0.6)
        panel.set(title=axes_titles[axis], ylabel=name)
        panel.set_ylim(min(0, panel.get_ylim()[0]), 1.02)
        whole_ticks(panel)
    axes[0].legend(frameon=False, fontsize=8)
    return finish(figure, f"ablations_{score}", f"Validation {name}", synthetic)


def answer(
    name: str, title: str, grades: list[str], probabilities: np.ndarray, ends_s: pd.Series, synthetic: bool
) -> Picture:
    """One case's (windows, grades) probabilities, at the times in the video where the windows end."""
    figure, (panel,) = panels(1, 2.0)
    minutes = ends_s.to_numpy() / 60
    width = 0.9 * (np.diff(minutes).min() if len(minutes) > 1 else minutes[0])
    below = np.zeros(len(probabilities))
    colours = colormaps["viridis"](np.linspace(0, 1, len(grades)))
    for grade, share, colour in zip(grades, probabilities.T, colours, strict=True):
        panel.bar(minutes, share, width, bottom=below, color=colour, label=grade)
        below = below + share
    panel.set(xlabel="minutes of video", ylabel="probability", ylim=(0, 1))
    figure.legend(loc="outside right center", frameon=False, fontsize=8, reverse=True)
    return finish(figure, name, title, synthetic)
