"""How well a detector learns a new instrument from 20 marked frames, on real instruments that move along known paths.

python benchmarks/new_instrument.py ENDOSCAPES FOLDER [--instrument N] [--tune] [--toy]

One instrument, cut out of an Endoscapes still, is the new kind. Each video shows either it or another instrument, so a
detector that finds any instrument scores no better than the control, which always says yes. The detector starts from
the published backbone, and has been trained on no instrument. The test videos have other tissue, other paths and other
rivals, but the same picture of the new instrument. A script makes the marks, from the true outline.

The new instrument and the test videos come from the operations of `val_seg`. With `--tune`, all comes from `train_seg`,
with other seeds. `--toy` only checks that the steps run: its videos are small and its training is too short to learn.
"""

import argparse
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from known_paths import materials
from sklearn.metrics import f1_score, precision_recall_fscore_support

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

Videos = dict[str, tuple[str, KnownPaths]]
"""Each case's tool and paths."""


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
) -> Videos:
    """Writes videos that show the new instrument and a rival in turn."""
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


def learn(folder: Path, videos: Videos, size: Size) -> Path:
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


def clocks_min() -> np.ndarray:
    """The time by the clock, and the processor time of this process and of those that it has waited for."""
    return np.array([time.perf_counter(), sum(os.times()[:4])]) / 60


def film_all(endoscapes: Path, folder: Path, size: Size, instrument: int, tune: bool) -> tuple[Videos, Videos]:
    """The videos to mark and those to test on. They share no rival, no tissue and no path."""
    shaft = Workspace.open(None).params.read("follow.shaft", ShaftParams)
    cutouts, tissues = materials(endoscapes / "train_seg", shaft)
    if tune:
        cutouts, test_cutouts = cutouts[: len(cutouts) // 2], cutouts[len(cutouts) // 2 :]
        tissues, test_tissues = tissues[: len(tissues) // 2], tissues[len(tissues) // 2 :]
    else:
        test_cutouts, test_tissues = materials(endoscapes / "val_seg", shaft)
    # What comes from the right is mostly a hook or a dissector, and what comes from the left a grasper.
    new = [cutout for cutout in test_cutouts if not cutout.from_left][instrument]
    rivals, test_rivals = ([each for each in part if each.from_left] for part in (cutouts, test_cutouts))
    seed = 20 * instrument + (10_000 if tune else 0)
    return (
        film(folder / "marked", MARKED_VIDEOS, new, rivals, tissues, size, seed),
        film(folder / "tested", size.test_videos, new, test_rivals, test_tissues, size, seed + 1000),
    )


def score(folder: Path, study: Path, tested: Videos) -> None:
    """Prints the presence F1 of the study's detector, and the control's."""
    boxes = lapbench.detect(folder / "tested", study=study, fps=2)
    found = present(boxes).query(f"tool == '{NEW}' and score >= {PRESENT_SCORE}")
    frames = boxes[["case", "frame"]].drop_duplicates()
    shown = {(case, frame) for case, (tool, video) in tested.items() if tool == NEW for frame in video.tips()["frame"]}
    said = set(zip(found["case"], found["frame"], strict=True))
    keys = list(frames.itertuples(index=False, name=None))
    truth = [key in shown for key in keys]
    answers = [key in said for key in keys]
    print(f"Presence F1 on {len(keys)} frames of {len(tested)} other videos (synthetic motion)")
    precision, recall, f1, _ = precision_recall_fscore_support(truth, answers, average="binary", zero_division=0)
    print(f"  detector: {f1:.3f} (precision {precision:.3f}, recall {recall:.3f})")
    print(f"  control, always present: {f1_score(truth, [True] * len(keys)):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("endoscapes", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--instrument", type=int, default=0, help="among the cut-outs that come from the right")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    size = TOY if options.toy else FULL
    marked, tested = film_all(options.endoscapes, options.folder, size, options.instrument, options.tune)
    start_min = clocks_min()
    study = learn(options.folder, marked, size)
    wall_min, processor_min = clocks_min() - start_min
    print(f"{MARKED_VIDEOS * MARKS_IN_A_VIDEO} marked frames. From the export to the detector:")
    print(f"  {wall_min:.1f} minutes by the clock, and {processor_min:.1f} of processor time")
    score(options.folder, study, tested)


if __name__ == "__main__":
    main()
