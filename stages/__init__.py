"""One script for each stage of dvc.yaml, run as `python -m stages.NAME`."""

import sys
from importlib.util import find_spec
from pathlib import Path

# The study's own copy of the code comes first, so that a queued experiment runs the code it was queued with.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

if find_spec("dvc") is None:
    sys.exit(f"error: {sys.executable} lacks lapbench's libraries; activate the environment that holds lapbench")
