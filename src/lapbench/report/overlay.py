"""A video with boxes, identities, tips and trails. It shows the patient, so it is written only when asked for."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from lapbench.data.boxes import BOX, present
from lapbench.report.drawing import COLOURS, font_file
from lapbench.report.playable import shrunk, write_playable
from lapbench.report.timeline import left_out_reasons, track_names
from lapbench.video.frames import Frame

TRAIL_S = 2.0
TIP_RADIUS_PX = 5
# Light enough to stand out on tissue.
TRACK_COLOURS = [*COLOURS[1:-1], "#F0E442", "#FFFFFF"]


def tip_places(rows: pd.DataFrame) -> np.ndarray:
    """(n, 2) in pixels: each box's tip, or its centre where the tip is not known."""
    centres = (rows[["x1", "y1"]].to_numpy(float) + rows[["x2", "y2"]].to_numpy(float)) / 2
    tips = rows.reindex(columns=["tip_x", "tip_y"]).to_numpy(float)
    return np.where(np.isnan(tips), centres, tips)


def drawn_frames(
    pictures: Iterable[Frame], tracks: pd.DataFrame, frames: pd.DataFrame, caption: str
) -> Iterator[tuple[float, Image.Image]]:
    """Each picture's time, and the picture with its tracks. `frames` has `frame, own, status`."""
    rows = present(tracks).dropna(subset="track")
    names = track_names(tracks)
    rows_of = rows.groupby("frame").indices
    corners = rows[BOX].to_numpy()
    identities = rows["track"].to_numpy(int)
    tips = tip_places(rows)
    has_tip = rows.reindex(columns=["tip_x"])["tip_x"].notna().to_numpy()
    left_out = left_out_reasons(frames).set_axis(frames["frame"]).dropna()
    font = ImageFont.truetype(font_file(), 16)
    trails: dict[int, deque[tuple[float, tuple[float, float]]]] = defaultdict(deque)
    for picture in pictures:
        image = shrunk(picture)
        scale = image.height / picture.size[1]
        draw = ImageDraw.Draw(image)
        for row in rows_of.get(picture.index, []):
            x1, y1, x2, y2 = corners[row] * scale
            x, y = tips[row] * scale
            colour = TRACK_COLOURS[identities[row] % len(TRACK_COLOURS)]
            trail = trails[identities[row]]
            trail.append((picture.time_s, (x, y)))
            while trail[0][0] < picture.time_s - TRAIL_S:
                trail.popleft()
            draw.line([place for _, place in trail], colour, 2)
            draw.rectangle((x1, y1, x2, y2), outline=colour, width=2)
            if has_tip[row]:
                draw.circle((x, y), TIP_RADIUS_PX, fill=colour, outline="black")
            name = names[identities[row]]
            draw.text((x1 + 4, max(y1, 0) + 2), name, colour, font, stroke_width=2, stroke_fill="black")
        draw.text((6, 4), caption, "white", font)
        if picture.index in left_out.index:
            draw.rectangle((0, image.height - 30, image.width, image.height), fill="#444444")
            draw.text((6, image.height - 25), f"Left out: {left_out[picture.index]}", "white", font)
        yield picture.time_s, image


def write_overlay(
    path: Path, pictures: Iterable[Frame], tracks: pd.DataFrame, frames: pd.DataFrame, caption: str
) -> None:
    """Writes what `drawn_frames` gives, as an MP4 that keeps the pictures' times."""
    write_playable(path, drawn_frames(pictures, tracks, frames, caption), "veryfast")
