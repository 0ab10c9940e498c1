"""Detection, tracking and APMs, one step at a time."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import app
from lapbench.cli.options import (
    Cases,
    Conf,
    Fps,
    Imgsz,
    Intervals,
    Json,
    OutTable,
    Overlay,
    Phases,
    Study,
    Tracker,
    Video,
    Weights,
)
from lapbench.cli.printing import print_table
from lapbench.core.files import to_json

APMS = ("path_length", "velocity", "acceleration", "jerk", "working_area")


@app.command()
def detect(
    source: Annotated[Path, typer.Argument(metavar="VIDEO_OR_IMAGE_FOLDER")],
    out: OutTable,
    study: Study = None,
    weights: Weights = None,
    fps: Fps = None,
    imgsz: Imgsz = None,
    conf: Conf = None,
    masks: Annotated[
        Path | None, typer.Option(help="Write a PNG of each frame's instruments there too.", metavar="DIR")
    ] = None,
) -> None:
    """Find the instruments in each frame."""
    table = api.detect(source, out, study=study, weights=weights, fps=fps, imgsz=imgsz, conf=conf, masks=masks)
    print(f"{out}: {table['x1'].count()} boxes in {table.groupby(['case', 'frame']).ngroups} frames")


@app.command()
def track(boxes: Path, out: OutTable, tracker: Tracker = None, video: Video = None, study: Study = None) -> None:
    """Give identities to the boxes in a box table."""
    table = api.track(boxes, out, tracker=tracker, video=video, study=study)
    print(f"{out}: {table['x1'].count()} boxes in {table.groupby('case')['track'].nunique().sum()} tracks")


@app.command()
def apm(
    tracks: Path,
    video: Video = None,
    study: Study = None,
    out: Annotated[Path | None, typer.Option(help="Write the pages there too.", metavar="DIR")] = None,
    cases: Cases = None,
    intervals: Intervals = None,
    phases: Phases = None,
    overlay: Overlay = False,
    as_json: Json = False,
) -> None:
    """Measure the instruments' motion in each case."""
    results = api.apm(
        tracks, video=video, study=study, out=out, cases=cases, intervals=intervals, phases=phases, overlay=overlay
    )
    if as_json:
        return print(to_json(results))
    for kind, units in (("corrected", "diameters of the view"), ("pixel", "pixels, with the camera's motion")):
        rows = {
            case: {key: each[kind][key] for key in APMS} | {"fps": each["fps"]}
            for case, each in results.items()
            if each[kind]
        }
        if rows:
            print_table(kind, rows)
            print(f"In seconds and {units}; path_length is per minute.")
    print(*dict.fromkeys(filter(None, (each["corrected_reason"] for each in results.values()))), sep="\n")
