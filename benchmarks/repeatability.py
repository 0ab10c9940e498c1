"""Runs one `lapbench detect` many times beside two busy processes, and counts the runs that repeat an idle one.

python benchmarks/repeatability.py VIDEO WEIGHTS [RUNS]
"""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import lapbench
from lapbench.study.create import change_params

HUNG_AFTER_S = 120


@contextmanager
def busy_machine() -> Iterator[None]:
    """Two processes that each want a whole core, for at most an hour."""
    spin = "import time\nend = time.monotonic() + 3600\nwhile time.monotonic() < end: pass"
    processes = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def study_in(folder: Path, precision: str) -> Path:
    """A study that detects in this precision on two threads."""
    lapbench.init(folder)
    changes = {"run": {"precision": precision, "device": "cpu", "workers": 2}}
    (folder / "params.yaml").write_text(change_params(folder / "params.yaml", [changes]))
    return folder


def detect_command(video: Path, weights: Path, study: Path, out: Path) -> list[str]:
    """Runs in a new process, since the faults of threads show in a process's first calls."""
    options = ["--weights", weights, "--study", study, "--out", out, "--fps", 3, "--conf", 0.0001]
    return [sys.executable, "-m", "lapbench", "detect", str(video), *map(str, options)]


def detected(video: Path, weights: Path, study: Path) -> str:
    """The box table of one run, or `hung`."""
    with TemporaryDirectory() as folder:
        out = Path(folder, "boxes.csv")
        try:
            command = detect_command(video, weights, study, out)
            subprocess.run(command, check=True, capture_output=True, timeout=HUNG_AFTER_S)
        except subprocess.TimeoutExpired:
            return "hung"
        return out.read_text()


def main(video: Path, weights: Path, runs: int) -> None:
    for precision in ("int8", "bf16", "fp32"):
        with TemporaryDirectory() as folder:
            study = study_in(Path(folder), precision)
            expected = detected(video, weights, study)
            with busy_machine():
                tables = Counter(detected(video, weights, study) for _ in range(runs))
        print(f"{precision}: {tables[expected]} of {runs} identical, {tables['hung']} hung", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 100)
