"""Checking a study's data, and converting labels."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import app
from lapbench.cli.options import Study, Video


@app.command()
def check(folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None) -> None:
    """List every problem in a study's params and data."""
    print(*api.check(folder), "No problems found.", sep="\n")


@app.command()
def convert(
    source: Path,
    out: Annotated[Path, typer.Option(help="The box table, or the folder of MOTChallenge text.", metavar="PATH")],
    to: Annotated[str, typer.Option(help="table or mot.", metavar="FORMAT")] = "table",
    video: Video = None,
    study: Study = None,
    stills_fps: Annotated[
        float | None, typer.Option(help="The rate that the pictures' numbers count in; 1 for seconds.", metavar="FPS")
    ] = None,
    first_number: Annotated[int, typer.Option(help="The number of the video's first picture.", metavar="N")] = 0,
) -> None:
    """Turn another tool's labels into a box table, or tracks into MOTChallenge text."""
    table = api.convert(source, out, to=to, video=video, study=study, stills_fps=stills_fps, first_number=first_number)
    print(f"{out}: {table['x1'].count()} boxes")
