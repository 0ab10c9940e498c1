"""Takes anyone's tracks of the held-out operations into the tracking table."""

from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import atomic, read_json
from lapbench.data.boxes import check_same_footage, has_identities, read_boxes
from lapbench.data.catalog import Catalog
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, name: str) -> None:
    file = paths.submission(name)
    tracks = read_boxes(file)
    case_of_video = {entry.name: case for case, entry in Catalog.load(paths.BOXED_CATALOG).cases.items()}
    tracks["case"] = tracks["case"].map(case_of_video).fillna(tracks["case"])
    if not has_identities(tracks):
        raise UserError(f"{file}: has no identities in a track column")
    absent = set(read_json(paths.holdout_parts(detector))["test"]) - set(tracks["case"])
    if absent:
        raise UserError(f"{file}: lacks the test case {some(sorted(absent))}")
    check_same_footage(pd.read_parquet(paths.BOXES), tracks, [Path("the study"), file])
    with atomic(paths.submitted_tracks(detector, name)) as path:
        tracks.to_parquet(path)


if __name__ == "__main__":
    run(main)
