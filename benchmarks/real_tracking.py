"""The trackers on real boxes.

    python benchmarks/real_tracking.py DATA

DATA holds m2cai16-tool-locations/, detector/unseen-boxes.csv, two-tools/tracks.csv and operations/*.csv. The
port-aware tracker runs with its defaults. Every other one is given the best of its grid on the very rows that it is
scored on, which can only flatter it.

m2cai16_two_graspers.csv says which grasper is which in the two runs that show two. It is model-labelled, from the
frames.
"""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from lapbench.core.params import load_yaml
from lapbench.data.boxes import KEY, consecutive_runs, looked_at, present, read_boxes, thin, with_empty_frames
from lapbench.data.formats.stills import read_voc
from lapbench.study.template import PACKAGE
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import as_sequences, candidates, scorable_truth, tune
from lapbench.tracking.linking import link, make_method
from lapbench.tracking.protocol import params_of
from lapbench.tracking.scoring import score_tracks
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording

WORKSPACE = Workspace.open(None)
GRIDS = load_yaml(PACKAGE / "presets/real_footage.yaml")["tuning"] | {"ports": {}}


def two_graspers(runs: pd.DataFrame) -> pd.DataFrame:
    labels = pd.read_csv(Path(__file__).with_name("m2cai16_two_graspers.csv"))
    runs = runs[runs["run"].isin(runs.merge(labels)["run"])]
    boxes = present(runs).merge(labels, how="left").sort_values([*KEY, "x1"])
    names = boxes["leftmost_box"].where(~boxes.duplicated([*KEY, "tool"]), boxes["other_box"])
    names = names.where(boxes["tool"] == "grasper", boxes["tool"])
    return with_empty_frames(boxes.assign(track=pd.factorize(names)[0] + 1), looked_at(runs))


def tasks(data: Path) -> Iterator[tuple[str, pd.DataFrame | None, pd.DataFrame, Mapping[str, Recording]]]:
    """Each row's name, truth, detections and footage."""
    folder = data / "m2cai16-tool-locations"
    truth, stills = read_voc(folder, 25), find_recordings([folder], 25)
    runs = with_empty_frames(truth, consecutive_runs(looked_at(truth), 5))
    doubled = two_graspers(runs)
    yield "58 runs, true boxes", truth, runs[~runs["run"].isin(doubled["run"])], stills
    yield "two graspers, model-labelled", doubled, doubled, stills
    unseen = read_boxes(data / "detector/unseen-boxes.csv")
    yield (
        "v02 and v08, detections",
        truth,
        with_empty_frames(unseen, looked_at(runs).query("case in ['v02', 'v08']")),
        stills,
    )
    robot = thin(read_boxes(data / "two-tools/tracks.csv"), 1)
    yield "two tools at 1 fps", robot, robot, {}
    for path in sorted(data.glob("operations/*.csv")):
        yield path.stem, None, read_boxes(path), {}


def main(data: Path) -> None:
    rows = []
    for task, truth, found, recordings in tasks(data):
        for name in (name for name in WORKSPACE.params.values["trackers"] if recordings or name != "unitrack"):
            params = WORKSPACE.params.read(f"tracker.{name}", params_of(name))
            if truth is not None:
                params = tune(name, candidates(name, params, GRIDS[name]), found, truth, recordings, WORKSPACE.run)
            tracks = link(found, make_method(name, params, WORKSPACE.run), recordings)
            row = {
                "identities": tracks.groupby("case")["track"].nunique().sum(),
                "kept": len(present(tracks)) / len(present(found)),
            }
            if truth is not None:
                scores = score_tracks(scorable_truth(truth, found), as_sequences(tracks), intervals=False)
                row |= {key: scores[key] for key in ("hota", "idf1", "sequences")}
            rows.append({"data": task, "tracker": name, **row})
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
