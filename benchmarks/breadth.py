"""Times each command on a small and a large generated input, in a process of its own.

    python benchmarks/breadth.py [--footage VIDEO WEIGHTS] [--sizes small]

With --footage, it also times `detect`, `export` and `check`, on that video played over and over.
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from timing import loop, repeat, seconds

import lapbench
from lapbench.data.boxes import write_boxes


@dataclass(frozen=True)
class Size:
    predicted_cases: int
    tracks_s: int
    video_s: int
    graded_videos: int


SIZES = {"small": Size(30, 10, 10, 10), "large": Size(1000, 3 * 3600, 600, 100)}
TABLE_COMMANDS = (
    "--help",
    "score grades predictions.csv --json",
    "score tracks truth.csv found.csv --json",
    "score boxes truth.csv found.csv --json",
    "track found.csv --out tracks.csv",
    "apm found.csv --json",
    "apm found.csv --out pages",
    "convert found.csv --to mot --out mot",
)
FOOTAGE_COMMANDS = (
    "detect video.mp4 --weights detector.pt --out boxes.csv",
    "export video.mp4 --weights detector.pt --out labelling",
    "check study",
)
LOOP_S = 10
# A graded video must outlast the last window, which ends at 18 minutes.
GRADED_LOOPS = 110


def predictions(cases: int, rng: np.random.Generator) -> pd.DataFrame:
    """Five grades, with probabilities that lean to the true one."""
    table = pd.MultiIndex.from_product([range(cases), range(1, 19)], names=["case", "window"]).to_frame(index=False)
    table["truth"] = 1 + table["case"] % 5
    chances = rng.gamma(1 + 2 * np.eye(5)[table["truth"] - 1])
    return table.join(pd.DataFrame(chances / chances.sum(1, keepdims=True), columns=[f"p_{n}" for n in range(1, 6)]))


def tracks(duration_s: int, rng: np.random.Generator) -> pd.DataFrame:
    """Two graspers and a hook at 25 frames a second, which leave the view now and then and are sometimes missed."""
    frames = pd.DataFrame({"case": "a", "frame": range(25 * duration_s), "width": 854, "height": 480})
    time_s = frames["frame"] / 25
    parts = []
    for track, tool in enumerate(("grasper", "hook", "grasper"), 1):
        x = 210 * track + 80 * np.sin(time_s * 1.3 / track) + rng.normal(0, 2, len(frames))
        y = 240 + 80 * np.sin(time_s * 0.7 / track) + rng.normal(0, 2, len(frames))
        rows = frames.assign(time_s=time_s, x1=x - 40, y1=y - 30, x2=x + 40, y2=y + 30, tool=tool, track=track)
        parts.append(rows[(np.cos(time_s / 7 / track) > -0.6) & (rng.random(len(frames)) > 0.01)])
    table = pd.concat(parts).sort_values("frame")
    return table.assign(score=rng.uniform(0.5, 1, len(table)))


def write_tables(size: Size) -> None:
    rng = np.random.default_rng(0)
    predictions(size.predicted_cases, rng).to_csv("predictions.csv", index=False)
    for name in ("truth", "found"):
        write_boxes(Path(f"{name}.csv"), tracks(size.tracks_s, rng))


def write_footage(size: Size, video: Path, weights: Path) -> None:
    """A video of 480 lines, and a study of graded videos of 120 lines. Those differ in length, so none is a copy."""
    Path("detector.pt").write_bytes(weights.read_bytes())
    repeat(loop(video, Path("loop.mp4"), LOOP_S, 480), Path("video.mp4"), size.video_s // LOOP_S)
    small_loop = loop(video, Path("small_loop.mp4"), LOOP_S, 120)
    ward = Path("ward")
    ward.mkdir()
    cases = [f"case{number}" for number in range(size.graded_videos)]
    for number, case in enumerate(cases):
        repeat(small_loop, ward / f"{case}.mp4", GRADED_LOOPS + number)
    pd.DataFrame({"case": cases, "parkland": 1 + np.arange(len(cases)) % 2}).to_csv(ward / "grades.csv", index=False)
    lapbench.init("study", data=ward)


def timed(command: str) -> str:
    arguments = [sys.executable, "-m", "lapbench", *command.split()]
    return f"{seconds(lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)):.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--footage", nargs=2, type=lambda text: Path(text).resolve(), metavar=("VIDEO", "WEIGHTS"))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options = parser.parse_args()
    commands = TABLE_COMMANDS + FOOTAGE_COMMANDS if options.footage else TABLE_COMMANDS
    times: dict[str, list[str]] = {command: [] for command in commands}
    for name in options.sizes:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            write_tables(SIZES[name])
            if options.footage:
                write_footage(SIZES[name], *options.footage)
            for command, cells in times.items():
                cells.append(timed(command))
                print(f"| `{command}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
