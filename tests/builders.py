"""Small inputs with known answers."""

import json
from fractions import Fraction

import av
import numpy as np
import pandas as pd
from PIL import Image

from lapbench.data.boxes import with_empty_frames


def clock_image(time_s):
    """The time in milliseconds as 16 stripes in the top half, and red at the bottom left."""
    image = np.zeros((240, 320, 3), np.uint8)
    bits = [(round(time_s * 1000) >> bit) & 1 for bit in range(15, -1, -1)]
    image[:120] = 255 * np.repeat(bits, 20)[None, :, None]
    image[120:, :160, 0] = 255
    return image


def read_clock(image):
    return int("".join("01"[int(value > 127)] for value in image[60, 10::20, 1]), 2) / 1000


def write_video(
    path, times_s, images=None, *, codec="libx264", rate=25, rotation=0, options=None, pixels="yuv420p", **tags
):
    with av.open(str(path), "w", options=options or {}) as container:
        container.metadata.update(tags)
        images = list(map(clock_image, times_s)) if images is None else images
        stream = container.add_stream(codec, rate, {"preset": "veryfast"} if codec == "libx264" else {}, pix_fmt=pixels)
        stream.codec_context.colorspace = 6  # BT.601, which PyAV converts with.
        stream.height, stream.width = images[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        for time_s, image in zip(times_s, images, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = round(time_s * rate), Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def box_table(times_s, *paths, case="a", size=60):
    """Each path is (tool, track, x, y), with a value per time; NaN is out of view."""
    frames = pd.DataFrame({"case": case, "frame": range(len(times_s)), "time_s": times_s, "width": 854, "height": 480})
    half = size / 2
    boxes = [
        frames.assign(x1=x - half, y1=y - half, x2=x + half, y2=y + half, tool=tool, score=0.9, track=track)
        for tool, track, x, y in paths
    ]
    return with_empty_frames(pd.concat(boxes).astype({"x1": float, "track": "Int64"}), frames)


def picture(path, size=(200, 100)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(
        np.random.default_rng(list(str(path).encode())).integers(256, size=(*size[::-1], 3), dtype="u1")
    ).save(path)


def cholectrack20(root):
    """Five operations in that set's layout, each with one hook in its second labelled frame."""
    record = {"instrument": 2, "tool_bbox": [0.1, 0.1, 0.2, 0.3], "operator": 1}
    record |= {"intraoperative_track": 1, "intracorporeal_track": 2, "visibility_track": 3}
    placeholder = record | {"tool_bbox": [-1, -1, -1, -1]}
    operations = [("Training", f"VID{number:02d}") for number in (2, 30, 31)]
    operations += [("Validation", "VID68"), ("Testing", "VID111")]
    for part, name in operations:
        (folder := root / part / name).mkdir(parents=True)
        (folder / f"{name}.json").write_text(json.dumps({"annotations": {"1": [placeholder], "26": [record]}}))
        if part == "Testing":
            write_video(folder / f"{name.lower()}.mp4", np.arange(30) / 25, np.full((30, 100, 200, 3), 99, np.uint8))
        else:
            for key in (1, 26):
                picture(folder / f"Frames/{key:06d}.png")
