"""Makes a row of the box table for every frame in which an instrument was followed.

Steps from the pixels are exact over a moment and drift over time. Sightings jitter and do not drift. So the tip takes
its quick motion from the steps, and its place from the average of the sightings. Points are complex numbers x + iy.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d, median_filter, percentile_filter

from lapbench.data.boxes import BOX, IDENTITIES

# Among so many sightings, fewer than half are slips.
SLIP_WINDOW = 5
# A mask shows the whole instrument if it is at this percentile of the lengths in so many sightings.
LONG_PERCENTILE = 80
LONG_WINDOW = 9


def _smoothed(values: np.ndarray, width: float) -> np.ndarray:
    """Complex values, less their slips, averaged over about `width` neighbours."""
    if len(values) < 3:
        return np.full(len(values), values.mean())
    real, imag = (median_filter(part, SLIP_WINDOW, mode="mirror") for part in (values.real, values.imag))
    return gaussian_filter1d(real + 1j * imag, width, mode="reflect")


def _steady_offsets(offsets: np.ndarray, inwards: np.ndarray, width: float) -> np.ndarray:
    """Where the sightings put the tip, less the sum of its steps. `inwards` points along each shaft, or is 0.

    A mask often ends short of thin or hidden jaws, and seldom beyond them. So along the shaft the longer masks count.
    """
    usual = _smoothed(offsets, width)
    beyond = ((offsets - usual) * np.conj(inwards)).real
    lengthened = percentile_filter(beyond, LONG_PERCENTILE, LONG_WINDOW, mode="mirror")
    return usual + gaussian_filter1d(lengthened * inwards, width, mode="reflect")


def _as_corners(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag] * 2)


def _place(rows: pd.DataFrame, anchor_s: float) -> pd.DataFrame:
    """Adds the tip and the box to each row. A `piece` is a run of known steps that holds at least one sighting."""
    time_s = rows["time_s"].to_numpy()
    anchors = rows["anchor"].to_numpy()
    boxes = rows[BOX].to_numpy().copy()
    detected = rows["detected"].to_numpy()
    path = np.cumsum(np.nan_to_num(rows["step"].to_numpy()))
    inwards = -np.nan_to_num(np.exp(1j * np.radians(rows["shaft_deg"].to_numpy(float))))
    tips = anchors.copy()
    for piece in rows.groupby("piece").indices.values():
        if len(piece) == 1:
            continue
        seen = piece[~np.isnan(anchors[piece])]
        width = anchor_s * len(seen) / (np.ptp(time_s[piece]) + 1e-6)
        offsets = _steady_offsets(anchors[seen] - path[seen], inwards[seen], width)
        tips[piece] = path[piece] + np.interp(time_s[piece], time_s[seen], offsets)
        boxed = seen[detected[seen]] if detected[seen].any() else seen
        carried = [
            np.interp(time_s[piece], time_s[boxed], edge) for edge in (boxes[boxed] - _as_corners(path[boxed])).T
        ]
        boxes[piece] = np.where(detected[piece, None], boxes[piece], np.transpose(carried) + _as_corners(path[piece]))
    return rows.assign(tip=tips, **dict(zip(BOX, boxes.T, strict=True)))


def _from_nearest(rows: pd.DataFrame, known: pd.Series, columns: list[str], within_s: float) -> pd.DataFrame:
    """Gives each row the `columns` of the nearest `known` row of its tracklet, or leaves them empty."""
    return pd.merge_asof(
        rows.drop(columns=columns).sort_values("time_s", kind="stable"),
        rows.loc[known, ["time_s", "tracklet", *columns]].sort_values("time_s", kind="stable"),
        on="time_s",
        by="tracklet",
        direction="nearest",
        tolerance=within_s,
    )


def fill_in(
    sighted: pd.DataFrame, steps: pd.DataFrame, frames: pd.DataFrame, anchor_s: float, coast_s: float
) -> pd.DataFrame:
    """The rows of all instruments that have an identity, with the complex `tip` and `step`.

    `sighted` has a row for each sighting: `frame`, `tracklet`, `anchor`, `detected`, its box, tool, score and shaft,
    and the identities that the tracker gave it. `steps` has `frame`, `tracklet` and `step`. `frames` has `frame` and
    `time_s`.
    """
    rows = sighted.merge(steps, how="outer", on=["tracklet", "frame"]).merge(frames[["frame", "time_s"]])
    rows = rows.sort_values(["tracklet", "frame"], ignore_index=True)
    rows["detected"] = rows["detected"].eq(True)
    is_sighted = rows["anchor"].notna()
    rows["piece"] = (rows["step"].isna() | (rows["tracklet"].diff() != 0)).cumsum()
    rows = _place(rows[is_sighted.groupby(rows["piece"]).transform("any")], anchor_s)
    named = ["tool", "score", *rows.columns.intersection(list(IDENTITIES.values()))]
    own_score = rows["score"].where(rows["detected"])
    rows = _from_nearest(rows.assign(own_score=own_score), rows["track"].notna(), named, coast_s)
    rows["score"] = rows.pop("own_score").fillna(rows["score"])
    rows = rows[rows["track"].notna()].sort_values(["frame", "track", "detected"], ascending=[True, True, False])
    rows = rows.drop_duplicates(["frame", "track"]).sort_values(["track", "frame"])
    # A step from one tracklet into another was not measured.
    return rows.assign(step=rows["step"].where(rows["piece"].diff() == 0))


def pixels_explain_boxes(rows: pd.DataFrame, tissue_steps: np.ndarray, least_explained: float) -> bool:
    """Whether the steps of one track that has no mask go with its boxes any better than the tissue's own steps do.

    If not, the pixels in the box have shown the tissue and not the instrument. `tissue_steps` is (rows,) complex.
    """
    known = rows["step"].notna().to_numpy() & ~np.isnan(tissue_steps)
    paths = pd.DataFrame(
        {
            "instrument": np.cumsum(np.where(known, rows["step"], 0)),
            "tissue": np.cumsum(np.where(known, tissue_steps, 0)),
        }
    )
    seen = rows["detected"].to_numpy()
    spells = [np.cumsum(~known)[seen], rows["time_s"].to_numpy()[seen] // 4]
    misses = paths[seen].rsub(rows["anchor"].to_numpy()[seen], axis=0)
    parts = pd.concat([misses.apply(np.real), misses.apply(np.imag)], axis=1, keys=["x", "y"])
    variances = ((parts - parts.groupby(spells).transform("mean")) ** 2).mean().groupby(level=1).sum()
    size = np.median(rows["x2"] - rows["x1"] + rows["y2"] - rows["y1"]) / 2
    # Boxes that move no more than boxes jitter show nothing either way.
    return bool(
        variances["tissue"] < (0.1 * size) ** 2 or variances["instrument"] < (1 - least_explained) * variances["tissue"]
    )
