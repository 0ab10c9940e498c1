"""Scoring anyone's tracks and boxes."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import score
from lapbench.cli.options import Json
from lapbench.cli.printing import print_scores, print_table


@score.command("tracks")
def score_tracks(
    truth: Path,
    tracks: Path,
    identity: Annotated[str, typer.Option(help="operation, in_body or in_view.", metavar="KIND")] = "operation",
    within_class: Annotated[
        bool, typer.Option("--within-class", help="Match boxes only within each tool, as CholecTrack20 does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """HOTA, MOTA and IDF1 of box tables or MOTChallenge text."""
    scores = api.score_tracks(truth, tracks, identity, within_class=within_class)
    print_scores(scores, as_json)
    if not as_json and scores["operations"] > 1:
        print()
        print_table("operation", scores["by_operation"])


@score.command("boxes")
def score_boxes(truth: Path, boxes: Path, as_json: Json = False) -> None:
    """mAP of a box table."""
    scores = api.score_boxes(truth, boxes)
    print_scores(scores, as_json)
    if not as_json:
        print()
        print_table("tool", scores["tools"])
