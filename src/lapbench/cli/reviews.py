"""Correcting an analysis, and labelling new instruments."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from lapbench.api import reviews
from lapbench.cli.app import app
from lapbench.cli.options import OutFolder

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of analyze, apm or export.")]
MovedVideo = Annotated[Path | None, typer.Option(help="Where the videos are, if they have moved.", metavar="PATH")]


@app.command()
def review(
    folder: Folder,
    video: MovedVideo = None,
    port: Annotated[int, typer.Option(help="On this machine's loopback address; 0 takes a free one.")] = 0,
) -> None:
    """Correct tracks and mark new instruments, in a browser."""
    # A closed terminal or a `kill` must also remove the copies of videos and update the pages.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit())
    reviews.review(folder, video=video, port=port)


@app.command()
def labels(folder: Folder, out: OutFolder, video: MovedVideo = None) -> None:
    """Follow a review's marks through the video, and make a data folder to train on."""
    print(reviews.labels(folder, out, video=video))
