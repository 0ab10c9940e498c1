"""A video with boxes, identities and trails. It shows the patient, so it is written only when asked for."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from lapbench.core.files import atomic
from lapbench.data.boxes import BOX
from lapbench.report.figures import COLOURS

HEIGHT, TRAIL_S = 480, 2.0


def write_overlay(
    path: Path,
    frames: Iterable[tuple[int, float, np.ndarray]],
    tracks: pd.DataFrame,
    names: Mapping[int, str],
    caption: str,
) -> None:
    """`frames` gives each frame's number, time and picture. The video keeps their times."""
    tracks = tracks.dropna(subset="track")
    rows_of, corners, identities = (
        tracks.groupby("frame").indices,
        tracks[BOX].to_numpy(),
        tracks["track"].to_numpy(int),
    )
    font, palette = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 16), [*COLOURS[1:-1], "#F0E442", "#FFFFFF"]
    trails: dict[int, deque[tuple[float, float, float]]] = defaultdict(deque)
    with atomic(path) as partial, av.open(str(partial), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast", "g": "50"})
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.time_base = clock = Fraction(1, 1000)
        for count, (number, time_s, pixels) in enumerate(frames):
            scale = HEIGHT / pixels.shape[0]
            image = Image.fromarray(pixels).resize(
                (2 * round(pixels.shape[1] * scale / 2), HEIGHT), Image.Resampling.BILINEAR
            )
            draw = ImageDraw.Draw(image)
            draw.text((6, 4), caption, "white", font)
            for row in rows_of.get(number, []):
                (x1, y1, x2, y2), trail = corners[row] * scale, trails[identities[row]]
                colour = palette[identities[row] % len(palette)]
                trail.append((time_s, (x1 + x2) / 2, (y1 + y2) / 2))
                while trail[0][0] < time_s - TRAIL_S:
                    trail.popleft()
                draw.line([point[1:] for point in trail], colour, 2)
                draw.rectangle((x1, y1, x2, y2), outline=colour, width=2)
                draw.text(
                    (x1 + 4, max(y1, 0) + 2), names[identities[row]], colour, font, stroke_width=2, stroke_fill="black"
                )
            if not count:
                stream.width, stream.height = image.size
            picture = av.VideoFrame.from_image(image)
            picture.pts, picture.time_base = round(time_s / clock), clock
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
