"""The trackers on real boxes.

    python benchmarks/real_tracking.py DATA [TRACKER ...]

DATA holds m2cai16-tool-locations/, detector/unseen-boxes.csv and two-tools/tracks.csv. The port-aware tracker runs
with its defaults. Every other one is given the best of its grid on the very rows that it is scored on, which can only
flatter it.

m2cai16_two_graspers.csv says which grasper is which in the two runs that show two. It is model-labelled, from the
frames.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lapbench.core.params import load_yaml
from lapbench.data.boxes import KEY, consecutive_runs, looked_at, present, read_boxes, thin, with_empty_frames
from lapbench.data.formats.stills import read_voc
from lapbench.study.template import PACKAGE
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import candidates, scorable_truth, tune
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import make_tracker, read_settings
from lapbench.tracking.scoring import score_tracks
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording

WORKSPACE = Workspace.open(None)
GRIDS = load_yaml(PACKAGE / "presets/real_footage.yaml")["tuning"] | {"ports": {}}


@dataclass(frozen=True)
class Task:
    name: str
    truth: pd.DataFrame
    detections: pd.DataFrame
    recordings: Mapping[str, Recording]


def two_graspers(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that show two graspers, with identities."""
    labels = pd.read_csv(Path(__file__).with_name("m2cai16_two_graspers.csv"))
    runs = runs[runs["run"].isin(runs.merge(labels)["run"])]
    boxes = present(runs).merge(labels, how="left").sort_values([*KEY, "x1"])
    names = boxes["leftmost_box"].where(~boxes.duplicated([*KEY, "tool"]), boxes["other_box"])
    names = names.where(boxes["tool"] == "grasper", boxes["tool"])
    return with_empty_frames(boxes.assign(track=pd.factorize(names)[0] + 1), looked_at(runs))


def laid_over(tracks: pd.DataFrame) -> pd.DataFrame:
    """Each tool moved sideways until its mean place is the frame's middle, so that real motions cross."""
    middle = (tracks["x1"] + tracks["x2"]) / 2
    shift = tracks["width"] / 2 - middle.groupby([tracks["case"], tracks["track"]]).transform("mean")
    return tracks.assign(x1=tracks["x1"] + shift, x2=tracks["x2"] + shift)


def tasks(data: Path) -> Iterator[Task]:
    folder = data / "m2cai16-tool-locations"
    truth = read_voc(folder, 25)
    stills = find_recordings([folder], 25)
    runs = with_empty_frames(truth, consecutive_runs(looked_at(truth), 5))
    doubled = two_graspers(runs)
    yield Task("58 runs, true boxes", truth, runs[~runs["run"].isin(doubled["run"])], stills)
    yield Task("two graspers, model-labelled", doubled, doubled, stills)
    unseen = read_boxes(data / "detector/unseen-boxes.csv")
    unseen_runs = looked_at(runs).query("case in ['v02', 'v08']")
    yield Task("v02 and v08, detections", truth, with_empty_frames(unseen, unseen_runs), stills)
    robot = thin(read_boxes(data / "two-tools/tracks.csv"), 1)
    yield Task("two tools at 1 fps", robot, robot, {})
    yield Task("two tools at 1 fps, laid over each other", laid_over(robot), laid_over(robot), {})


def main(data: Path, names: list[str]) -> None:
    params = WORKSPACE.params.read("tracking", TrackingParams)
    for task in tasks(data):
        for name in names:
            if name == "unitrack" and not task.recordings:
                continue
            trials = candidates(name, read_settings(WORKSPACE.params, name), GRIDS[name])
            settings = tune(name, trials, task.detections, task.truth, task.recordings, params, WORKSPACE.run)
            tracks = link(task.detections, make_tracker(name, settings, WORKSPACE.run), task.recordings)
            scores = score_tracks(scorable_truth(task.truth, task.detections), tracks, by_run=True)
            print(f"{task.name} ({scores['sequences']}), {name}: HOTA {scores['hota']:.3f}, IDF1 {scores['idf1']:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or WORKSPACE.params.values["trackers"])
