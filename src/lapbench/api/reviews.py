"""Correcting an analysis, and labelling new instruments."""

from pathlib import Path

from lapbench.api.arguments import File, optional_path
from lapbench.core.errors import UserError
from lapbench.core.progress import say


def review(folder: File, *, video: File | None = None, port: int = 0) -> None:
    """Serves the folder of an analysis or an export on this machine until Ctrl-C, and prints its address."""
    if not 0 <= port <= 65535:
        raise UserError(f"port must be from 0 to 65535, not {port}")
    from lapbench.reviewing.server import listening

    with listening(Path(folder), optional_path(video), port) as server:
        say("Open this address in a browser on this machine. Keep it to yourself: it shows the videos. Ctrl-C ends.")
        print(server.address, flush=True)
        server.run()


def labels(folder: File, out: File, *, video: File | None = None) -> Path:
    """Makes a data folder to train a detector on, from the marks of a review. Returns the path of its box table."""
    from lapbench.reviewing.labels import write_labels

    write_labels(Path(folder), Path(out), optional_path(video))
    return Path(out, "boxes.csv")
