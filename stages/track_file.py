"""Takes anyone's tracks of the held-out operations into the tracking table."""

from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import atomic, read_json
from lapbench.data.boxes import check_same_footage, has_identities, read_boxes
from lapbench.data.catalog import Catalog
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str, name: str) -> None:
    tracks = read_boxes(file := Path("submissions", f"{name}.csv"))
    cases = {entry.name: case for case, entry in Catalog.load(Path("work/data/boxed.json")).cases.items()}
    tracks["case"] = tracks["case"].map(cases).fillna(tracks["case"])
    if not has_identities(tracks):
        raise UserError(f"{file}: has no identities in a track column")
    if absent := set(read_json(Path("work/holdout", detector, "operation/parts.json"))["test"]) - set(tracks["case"]):
        raise UserError(f"{file}: lacks the test case {some(sorted(absent))}")
    check_same_footage(pd.read_parquet("work/data/boxes.parquet"), tracks, [Path("the study"), file])
    with atomic(Path("work/tracks", detector, "files", f"{name}.parquet")) as path:
        tracks.to_parquet(path)


if __name__ == "__main__":
    run(main)
