"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Study = Annotated[Path | None, typer.Option(help="The study whose params and models to use.", metavar="DIR")]
Weights = Annotated[
    Path | None, typer.Option(help="A detector of lapbench or Ultralytics, in place of the study's.", metavar="FILE")
]
Tracker = Annotated[
    str | None, typer.Option(help="ports (the default), botsort, bytetrack or unitrack.", metavar="NAME")
]
Video = Annotated[Path | None, typer.Option(help="The video, or a folder with each case's footage.", metavar="PATH")]
Fps = Annotated[float | None, typer.Option(help="Frames to look at per second, at most.")]
Imgsz = Annotated[int | None, typer.Option(help="The detector's input size, a multiple of 32.")]
Conf = Annotated[float | None, typer.Option(help="The lowest score of a box that is kept.")]
OutTable = Annotated[Path, typer.Option(help="The box table to write.", metavar="FILE")]
OutFolder = Annotated[Path, typer.Option(help="The folder to write.", metavar="DIR")]
Cases = Annotated[
    Path | None, typer.Option(help="A cases table: start times, skill scores, variables.", metavar="FILE")
]
Intervals = Annotated[Path | None, typer.Option(help="A table of excluded time and takeovers.", metavar="FILE")]
Phases = Annotated[Path | None, typer.Option(help="A phase file, or a folder of CASE-phase.txt.", metavar="PATH")]
Overlay = Annotated[bool, typer.Option("--overlay", help="Add a video with the tracks. It shows the patient.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
