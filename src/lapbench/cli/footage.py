"""Commands that take videos: their frames, their analysis, and frames to label."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import app
from lapbench.cli.options import Cases, Conf, Fps, Imgsz, Intervals, OutFolder, Overlay, Phases, Study, Tracker, Weights


@app.command()
def analyze(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: OutFolder,
    study: Study = None,
    weights: Weights = None,
    cases: Cases = None,
    intervals: Intervals = None,
    phases: Phases = None,
    overlay: Overlay = False,
    tracker: Tracker = None,
    fps: Fps = None,
    imgsz: Imgsz = None,
    conf: Conf = None,
) -> None:
    """Turn videos into tracks, APMs, grades and a page."""
    print(
        api.analyze(
            videos,
            out,
            study=study,
            weights=weights,
            cases=cases,
            intervals=intervals,
            phases=phases,
            overlay=overlay,
            tracker=tracker,
            fps=fps,
            imgsz=imgsz,
            conf=conf,
        )
    )


@app.command()
def export(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: OutFolder,
    frames: Annotated[int, typer.Option(help="How many to take from each video.")] = 40,
    study: Study = None,
    weights: Weights = None,
) -> None:
    """Write a spread of frames to label, in CVAT or in review."""
    print(api.export(videos, out, frames=frames, study=study, weights=weights))
