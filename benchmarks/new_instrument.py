"""How well a detector learns a new instrument from 20 marked frames, on real instruments that move along known paths.

python benchmarks/new_instrument.py ENDOSCAPES FOLDER [toy]

One instrument, cut out of an Endoscapes still, is the new kind. Each video shows either it or another instrument, so a
detector that finds any instrument scores no better than the control, which always says yes. The detector starts from
the published backbone, and has been trained on no instrument. The test videos have other tissue, other paths and other
rivals, but the same picture of the new instrument. A script makes the marks, from the true outline.

`toy` only checks that the steps run: its videos are small and its training is too short to learn.
"""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from known_paths import materials
from sklearn.metrics import f1_score

import lapbench
from lapbench.core.files import write_text
from lapbench.data.boxes import BOX, present
from lapbench.phantom.cutouts import Cutout
from lapbench.phantom.known_paths import KnownPaths, Scenario
from lapbench.reviewing.marks import Mark, marks_in
from lapbench.study.create import change_params
from lapbench.study.workspace import Workspace
from lapbench.tracking.follow_settings import ShaftParams

NEW = "new_tool"
OTHER = "other_tool"
MARKED_VIDEOS = 10
MARKS_IN_A_VIDEO = 2
# A mark holds what lies this near the tip, in diameters of the view.
WORKING_END = 0.17
# Fixed beforehand: the score from which `export` suggests a box.
PRESENT_SCORE = 0.3


@dataclass(frozen=True)
class Size:
    """Of the experiment."""

    pixels: tuple[int, int]
    duration_s: float
    test_videos: int
    detector: dict[str, int]
    """Changes to the detector's default params."""


FULL = Size((854, 480), 10, 12, {})
TOY = Size((426, 240), 2, 2, {"epochs": 1, "min_steps": 8, "imgsz": 128})


def film(
    folder: Path, count: int, new: Cutout, rivals: list[Cutout], tissues: list[np.ndarray], size: Size, seed: int
) -> dict[str, tuple[str, KnownPaths]]:
    """Writes videos that show the new instrument and a rival in turn. Returns each case's tool and paths."""
    videos = {}
    for number in range(count):
        tool, cutouts = (OTHER, rivals) if number % 2 else (NEW, [new])
        # With one cut-out to choose from, the side that it comes from is left to chance.
        chosen = [cutouts[number // 2 % len(cutouts)]]
        video = KnownPaths(Scenario("mixed"), chosen, tissues, seed + number, size.duration_s, size.pixels)
        case = f"{folder.name}_{chr(ord('a') + number)}"
        video.write(folder / f"{case}.mp4")
        videos[case] = (tool, video)
    return videos


def mark_at(case: str, tool: str, video: KnownPaths, frame: int) -> Mark:
    """The box that a person would draw around the working end, on the nearest frame that shows the tip."""
    tips = video.tips()
    tip = tips.loc[(tips["frame"] - frame).abs().idxmin()]
    frame = int(tip["frame"])
    y, x = np.nonzero(video.mask(frame) > 127)
    is_near = np.hypot(x - tip["tip_x"], y - tip["tip_y"]) < WORKING_END * video.diameter
    corners = (x[is_near].min(), y[is_near].min(), x[is_near].max() + 1, y[is_near].max() + 1)
    box = dict(zip(BOX, map(float, corners), strict=True))
    return Mark.model_validate({"case": case, "frame": frame, "time_s": video.time_s[frame], "tool": tool} | box)


def learn(folder: Path, videos: dict[str, tuple[str, KnownPaths]], size: Size) -> Path:
    """Takes the steps of docs/review.md, and returns the study."""
    lapbench.export(folder / "marked", folder / "marks", frames=MARKS_IN_A_VIDEO)
    with marks_in(folder / "marks").editing() as marks:
        for case, (tool, video) in videos.items():
            frames = (2 * np.arange(MARKS_IN_A_VIDEO) + 1) * len(video.time_s) // (2 * MARKS_IN_A_VIDEO)
            marks += [mark_at(case, tool, video, frame) for frame in frames.tolist()]
    lapbench.labels(folder / "marks", folder / "data")
    study = folder / "study"
    lapbench.init(study, data=folder / "data")
    cases = list(videos)
    changes = {
        "tools": [NEW, OTHER],
        "holdout": {"fps": 5, "val": cases[-2:-1], "test": cases[-1:]},
        "detector": {"dinov2": size.detector},
    }
    write_text(study / "params.yaml", change_params(study / "params.yaml", [changes]))
    subprocess.run(["dvc", "repro", "--quiet", "detector"], cwd=study, check=True)
    return study


def main(endoscapes: Path, folder: Path, size: Size) -> None:
    shaft = Workspace.open(None).params.read("follow.shaft", ShaftParams)
    marked_cutouts, marked_tissues = materials(endoscapes / "train_seg", shaft)
    test_cutouts, test_tissues = materials(endoscapes / "val_seg", shaft)
    # What comes from the right is mostly a hook or a dissector, and what comes from the left a grasper.
    new = next(cutout for cutout in test_cutouts if not cutout.from_left)
    marked_rivals, test_rivals = ([each for each in part if each.from_left] for part in (marked_cutouts, test_cutouts))
    marked = film(folder / "marked", MARKED_VIDEOS, new, marked_rivals, marked_tissues, size, seed=0)
    tested = film(folder / "tested", size.test_videos, new, test_rivals, test_tissues, size, seed=1000)

    start = time.perf_counter()
    study = learn(folder, marked, size)
    minutes = (time.perf_counter() - start) / 60

    boxes = lapbench.detect(folder / "tested", study=study, fps=2)
    found = present(boxes).query(f"tool == '{NEW}' and score >= {PRESENT_SCORE}")
    frames = boxes[["case", "frame"]].drop_duplicates()
    shown = {(case, frame) for case, (tool, video) in tested.items() if tool == NEW for frame in video.tips()["frame"]}
    said = set(zip(found["case"], found["frame"], strict=True))
    keys = list(frames.itertuples(index=False, name=None))
    truth = [key in shown for key in keys]
    print(f"{MARKED_VIDEOS * MARKS_IN_A_VIDEO} marked frames; {minutes:.1f} minutes from the export to the detector")
    print(f"Presence F1 on {len(keys)} frames of {len(tested)} other videos (synthetic motion)")
    print(f"  detector: {f1_score(truth, [key in said for key in keys]):.3f}")
    print(f"  control, always present: {f1_score(truth, [True] * len(keys)):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), TOY if sys.argv[3:] == ["toy"] else FULL)
