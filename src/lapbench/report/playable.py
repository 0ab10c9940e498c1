"""Writes pictures as a video that any browser plays and seeks."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from lapbench.core.files import atomic
from lapbench.video.frames import Frame

HEIGHT_PX = 480
# FFmpeg's number for the colour matrix that PyAV converts with. Players guess another if it is not stated.
BT_601 = 6
TICK_S = Fraction(1, 1000)


def shrunk(frame: Frame) -> Image.Image:
    """A frame as an image of the video's height. H.264 needs an even width."""
    width, height = frame.size
    return Image.fromarray(frame.resized((2 * round(width * HEIGHT_PX / height / 2), HEIGHT_PX)))


def write_playable(path: Path, images: Iterable[tuple[float, Image.Image]], preset: str) -> None:
    """`images` are of one size, each with its time in seconds. `preset` is x264's."""
    with atomic(path) as partial, av.open(str(partial), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", options={"preset": preset, "g": "50"}, colorspace=BT_601)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.time_base = TICK_S
        for count, (time_s, image) in enumerate(images):
            if count == 0:
                stream.width, stream.height = image.size
            picture = av.VideoFrame.from_image(image)
            picture.pts = round(time_s / TICK_S)
            picture.time_base = TICK_S
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
