"""What the speed benchmarks share."""

import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

import lapbench

FPS = 25


def loop(source: Path, out: Path, seconds: float, height: int) -> Path:
    """The video played forwards and backwards in turn, as H.264 with x264's defaults."""
    images = [frame.image for frame in islice(lapbench.read_frames(source), 250)]
    width = 2 * round(images[0].shape[1] * height / images[0].shape[0] / 2)
    with av.open(str(out), "w") as container:
        stream = container.add_stream("libx264", FPS, width=width, height=height)
        assert isinstance(stream, av.VideoStream)
        for image in islice(cycle(images + images[-2:0:-1]), round(seconds * FPS)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))
    return out


def repeat(source: Path, out: Path, times: int) -> Path:
    """A video of `loop`, several times over, with nothing encoded again."""
    with av.open(str(out), "w") as container:
        for turn in range(times):
            with av.open(str(source)) as part:
                own = part.streams.video[0]
                stream = container.streams.video[0] if turn else container.add_stream_from_template(own)
                for packet in part.demux(own):
                    if packet.pts is not None and packet.dts is not None and own.duration:
                        packet.pts, packet.dts = (each + turn * own.duration for each in (packet.pts, packet.dts))
                        packet.stream = stream
                        container.mux(packet)
    return out


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def ratio(ours: np.ndarray, theirs: np.ndarray) -> str:
    """From the times of rounds in which both ran: the median, then the least and the most."""
    ratios = theirs / ours
    return f"{np.median(ratios):.2f}× ({ratios.min():.2f} to {ratios.max():.2f})"
