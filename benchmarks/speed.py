"""Times lapbench and its peers in turn on one video, and prints frames a second and ratios.

    python benchmarks/speed.py VIDEO YOLO_WEIGHTS [--height 480] [--seconds 60] [--peer-seconds 10]

The video is looped. Imports, exports and a first pass are not timed. A peer's time grows in line with the frames, so it
is timed on the opening seconds, from its second frame on. `analyze` is timed whole, with its pages.
"""

import argparse
import shutil
import tempfile
from collections import deque
from itertools import islice
from math import ceil
from pathlib import Path

import numpy as np
from timing import FPS, loop, ratio, seconds

import lapbench
from lapbench.core.files import read_json
from lapbench.core.workers import uses_gpu
from lapbench.study.workspace import Workspace

ROUNDS, IMGSZ = 3, 640


def peer_s(weights: Path, video: Path, frames: int, threads: int, imgsz: list[int]) -> float:
    """For each frame."""
    import torch

    from lapbench.detection import yolo

    torch.set_num_threads(threads)
    results = yolo.load(weights).track(str(video), stream=True, tracker="botsort.yaml", imgsz=imgsz, verbose=False)
    next(results)
    return seconds(lambda: deque(islice(results, frames), 0)) / frames


def sampling(video: Path, frames: int) -> None:
    import decord

    jobs = (
        lambda: [frame.image for frame in lapbench.read_frames(video, 1)],
        lambda: decord.VideoReader(str(video)).get_batch(range(0, frames, FPS)).asnumpy(),
    )
    ours, theirs = np.array([[seconds(job) for job in jobs] for _ in range(ROUNDS + 1)])[1:].T
    rates = f"{frames / np.median(ours):.0f} against {frames / np.median(theirs):.0f}"
    print(f"1 frame a second, against decord's get_batch: {rates}, {ratio(ours, theirs)}", flush=True)


def analysis(video: Path, weights: Path, frames: int, peer_frames: int) -> None:
    from lapbench.detection import yolo  # isort: skip
    from ultralytics.utils import NUM_THREADS

    run, copy = Workspace.open(None).run, Path(shutil.copy(weights, video.parent))
    height, width, _ = next(lapbench.read_frames(video)).image.shape
    imgsz = [32 * ceil(IMGSZ * height / width / 32), IMGSZ]
    peers = {"YOLO.track": (copy, NUM_THREADS)}
    if not uses_gpu(run):
        peers["YOLO.track on every core"] = (copy, run.cores)
        peers["YOLO.track on its OpenVINO export"] = (Path(yolo.load(copy).export(format="openvino", imgsz=imgsz)), 1)

    def analyze(fps: float = FPS) -> None:
        shutil.rmtree(video.parent / "out", ignore_errors=True)  # Results that are there would not be made again.
        lapbench.analyze(video, video.parent / "out", weights=weights, fps=fps, imgsz=IMGSZ)

    def one_round() -> list[float]:
        return [seconds(analyze) / frames, *(peer_s(path, video, peer_frames, n, imgsz) for path, n in peers.values())]

    analyze(0.1)
    ours, *others = np.array([one_round() for _ in range(ROUNDS)]).T
    engine = read_json(video.parent / "out" / video.stem / "apm.json")[video.stem]["engine"]
    for name, theirs in zip(peers, others, strict=True):
        rates = f"{1 / np.median(ours):.1f} against {1 / np.median(theirs):.1f}"
        print(f"analyze ({engine}), against {name}: {rates}, {ratio(ours, theirs)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("weights", type=Path)
    for option, default in (("--height", 480), ("--seconds", 60), ("--peer-seconds", 10)):
        parser.add_argument(option, type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        looped = loop(given.video, Path(scratch, "looped.mp4"), given.seconds, given.height)
        sampling(looped, given.seconds * FPS)
        analysis(looped, given.weights, given.seconds * FPS, given.peer_seconds * FPS)
