"""Times `lapbench analyze` on a long video, in a process of its own, with its peak memory, against FFmpeg decoding it.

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
from timing import loop, repeat, seconds

PART_S = 30


def main(source: Path, minutes: float, height: int, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        part = loop(source, Path(scratch, "part.mp4"), PART_S, height)
        whole = repeat(part, Path(scratch, "whole.mp4"), round(60 * minutes / PART_S))
        command = [sys.executable, "-m", "lapbench", "analyze", *options, "--out"]
        subprocess.run([*command, Path(scratch, "first"), part], check=True)
        decoding_s = seconds(
            lambda: subprocess.run(["ffmpeg", "-v", "error", "-i", whole, "-f", "null", "-"], check=True)
        )
        start = time.perf_counter()
        process = psutil.Popen([*command, Path(scratch, "second"), whole])
        peak_bytes = 0
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.1)
        took_s = time.perf_counter() - start
        if process.returncode == 0:
            against = f"{took_s / decoding_s:.1f} times FFmpeg's {decoding_s:.1f} s"
            print(f"{minutes:g} minutes at {height}p: {took_s:.0f} s, {against}, {peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
