"""Writes simulated frames as a video."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from lapbench.core.files import atomic

# PyAV converts by this standard, and an HD video that does not say so is read by another.
BT601 = 6


def write_h264(path: Path, frames: Iterable[np.ndarray], size: tuple[int, int], fps: float, comment: str) -> None:
    """From (height, width, 3) uint8 RGB frames of this width and height."""
    with atomic(path) as partial, av.open(str(partial), "w") as container:
        container.metadata["comment"] = comment
        options = {"preset": "superfast", "crf": "21", "threads": "1"}  # The bytes depend on the thread count.
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options, width=size[0], height=size[1], colorspace=BT601)
        assert isinstance(stream, av.VideoStream)
        for image in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))
