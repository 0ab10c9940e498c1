"""Times `lapbench analyze` on a long video, in a process of its own, with its peak memory.

    python benchmarks/long_video.py VIDEO MINUTES HEIGHT OPTION...

The video is looped to that length and height. The options, such as --study DIR, go to `analyze`. A first run on the
clip itself prepares the detector, and is not timed.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from timing import loop, repeat

PART_S = 30


def main(source: Path, minutes: float, height: int, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        part = loop(source, Path(scratch, "part.mp4"), PART_S, height)
        whole = repeat(part, Path(scratch, "whole.mp4"), round(60 * minutes / PART_S))
        command = [sys.executable, "-m", "lapbench", "analyze", "--out", scratch, *options]
        subprocess.run([*command, part], check=True)
        start, process, peak = time.perf_counter(), psutil.Popen([*command, whole]), 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.1)
        if process.returncode == 0:
            print(f"{minutes:g} minutes at {height}p: {time.perf_counter() - start:.0f} s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
