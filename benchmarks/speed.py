"""Times lapbench and its peers in turn on one video, and prints the ratios.

    python benchmarks/speed.py VIDEO YOLO_WEIGHTS

The video is looped to 20 seconds of H.264 at 25 frames a second. Imports and a first pass are not timed.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np

import lapbench

FPS, FRAMES, ROUNDS, IMGSZ = 25, 500, 3, 640


def loop(source: Path, out: Path) -> None:
    images = [frame.image for frame in islice(lapbench.read_frames(source), FRAMES)]
    with av.open(str(out), "w") as container:
        stream = container.add_stream("libx264", FPS, width=images[0].shape[1], height=images[0].shape[0])
        assert isinstance(stream, av.VideoStream)
        for image in islice(cycle(images), FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        container.mux(stream.encode(None))


def compare(job: str, ours: Callable[[], object], peer: Callable[[], object]) -> None:
    seconds = np.empty((ROUNDS + 1, 2))
    for (turn, side), _ in np.ndenumerate(seconds):
        start = time.perf_counter()
        (ours, peer)[side]()
        seconds[turn, side] = time.perf_counter() - start
    ratios, (own, theirs) = seconds[1:, 1] / seconds[1:, 0], np.median(seconds[1:], axis=0)
    spread = f"{ratios.min():.2f} to {ratios.max():.2f}"
    print(f"{job}: {own:.2f} s against {theirs:.2f} s, {np.median(ratios):.2f}× ({spread})")


def main(source: Path, weights: Path) -> None:
    import decord

    from lapbench.detection import yolo

    with tempfile.TemporaryDirectory() as scratch:
        loop(source, video := Path(scratch, "looped.mp4"))
        compare(
            "1 frame a second, against decord's get_batch",
            lambda: [frame.image for frame in lapbench.read_frames(video, 1)],
            lambda: decord.VideoReader(str(video)).get_batch(range(0, FRAMES, FPS)).asnumpy(),
        )
        compare(
            "analyze, against YOLO.track with BoT-SORT",
            lambda: lapbench.analyze(video, Path(scratch, "out"), weights=weights, fps=FPS, imgsz=IMGSZ),
            lambda: list(
                yolo.load(weights).track(str(video), stream=True, tracker="botsort.yaml", imgsz=IMGSZ, verbose=False)
            ),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
