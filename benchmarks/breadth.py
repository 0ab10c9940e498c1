"""Times each command on a small and a large generated input, in a process of its own.

python benchmarks/breadth.py
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds

from lapbench.data.boxes import write_boxes

SIZES = {"small": (30, 10), "large": (1000, 3 * 3600)}
COMMANDS = (
    "--help",
    "score grades predictions.csv --json",
    "score tracks truth.csv found.csv --json",
    "score boxes truth.csv found.csv --json",
    "track found.csv --out tracks.csv",
    "apm found.csv --json",
    "apm found.csv --out pages",
    "convert found.csv --to mot --out mot",
)


def predictions(cases: int, rng: np.random.Generator) -> pd.DataFrame:
    table = pd.MultiIndex.from_product([range(cases), range(1, 19)], names=["case", "window"]).to_frame(index=False)
    table["truth"] = 1 + table["case"] % 5
    chances = rng.gamma(1 + 2 * np.eye(5)[table["truth"] - 1])
    return table.join(pd.DataFrame(chances / chances.sum(1, keepdims=True), columns=[f"p_{n}" for n in range(1, 6)]))


def tracks(duration_s: int, rng: np.random.Generator) -> pd.DataFrame:
    """Two graspers and a hook at 25 frames a second, which leave the view now and then and are sometimes missed."""
    frames = pd.DataFrame({"case": "a", "frame": range(25 * duration_s), "width": 854, "height": 480})
    frames["time_s"] = time_s = frames["frame"] / 25
    parts = []
    for track, tool in enumerate(("grasper", "hook", "grasper"), 1):
        x, y = (
            centre + 80 * np.sin(time_s * rate / track) + rng.normal(0, 2, len(frames))
            for centre, rate in ((210 * track, 1.3), (240, 0.7))
        )
        rows = frames.assign(x1=x - 40, y1=y - 30, x2=x + 40, y2=y + 30, tool=tool, track=track)
        parts.append(rows[(np.cos(time_s / 7 / track) > -0.6) & (rng.random(len(frames)) > 0.01)])
    return pd.concat(parts).sort_values("frame").assign(score=lambda rows: rng.uniform(0.5, 1, len(rows)))


def timed(command: str) -> str:
    run = partial(subprocess.run, [sys.executable, "-m", "lapbench", *command.split()], check=True)
    return f"{seconds(partial(run, stdout=subprocess.DEVNULL)):.1f} s"


def main() -> None:
    rng, rows = np.random.default_rng(0), {command: list[str]() for command in COMMANDS}
    for cases, duration_s in SIZES.values():
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            predictions(cases, rng).to_csv("predictions.csv", index=False)
            for name in ("truth", "found"):
                write_boxes(Path(f"{name}.csv"), tracks(duration_s, rng))
            for command, cells in rows.items():
                cells.append(timed(command))
                print(f"| `{command}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
