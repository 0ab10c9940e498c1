"""Writes a video into a growing file at its real pace, and times `lapbench watch` from each window's end to its line.

    python benchmarks/watch_latency.py STUDY VIDEO [SPEED]

VIDEO must be a TS file that lasts to the study's last window. SPEED above 1 writes it faster, which is a harder test.
"""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import av
import psutil


def write_at_pace(video: Path, growing: Path, speed: float, began_at: float) -> None:
    """Appends each frame's bytes at the time that a recorder would."""
    with av.open(str(video)) as container, video.open("rb") as source, growing.open("wb", buffering=0) as out:
        stream = container.streams.video[0]
        for packet in container.demux(stream):
            if packet.dts is not None and packet.pos is not None:
                out.write(source.read(max(packet.pos - source.tell(), 0)))
                due_s = float((packet.dts - (stream.start_time or 0)) * (stream.time_base or 0)) / speed
                time.sleep(max(began_at + due_s - time.monotonic(), 0))
        out.write(source.read())


def main(study: Path, video: Path, speed: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        growing = Path(folder, "operation.ts")
        command = [sys.executable, "-m", "lapbench", "watch", str(growing), "--study", str(study), "--patience", "20"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as watch:
            assert watch.stdout and watch.stderr
            print(watch.stderr.readline(), end="")
            began_at = time.monotonic()
            threading.Thread(target=write_at_pace, args=(video, growing, speed, began_at), daemon=True).start()
            for line in map(json.loads, watch.stdout):
                late_s = time.monotonic() - began_at - line["time_s"] / speed
                memory_mb = psutil.Process(watch.pid).memory_info().rss / 1e6
                print(f"{line['scale']}, window {line['window']}: {late_s:+.2f} s, {memory_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if len(sys.argv) > 3 else 1)
