"""The errors of the corrected APMs, on real instruments that move along known paths.

python benchmarks/known_paths.py ENDOSCAPES STUDY FOLDER [tune]

ENDOSCAPES is that set's folder, and STUDY an `instruments` study. The videos are made in FOLDER from the operations of
`val_seg`, which the detector has not seen. With `tune`, they are made from `train_seg`, with other seeds.
"""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

import lapbench
from lapbench.core.files import read_json
from lapbench.data.boxes import looked_at, present, read_boxes, with_empty_frames, write_boxes
from lapbench.data.masks import MaskFile
from lapbench.phantom.cutouts import Cutout, cut_out, tissue_of
from lapbench.phantom.known_paths import SCENARIOS, KnownPaths
from lapbench.study.workspace import Workspace
from lapbench.tracking.follow_settings import ShaftParams
from lapbench.tracking.scoring import score_tracks

INSTRUMENT = 6
# A found tip matches a true one if boxes of this many pixels around the two overlap by half.
TIP_BOX_PX = 200


def materials(stills: Path, params: ShaftParams) -> tuple[list[Cutout], list[np.ndarray]]:
    """The instruments and the pieces of tissue in one of Endoscapes' folders of stills."""
    cutouts: list[Cutout] = []
    tissues = []
    for path in sorted(stills.glob("*.jpg")):
        image = np.array(Image.open(path).convert("RGB"))
        mask = MaskFile(stills.parent / "semseg" / f"{path.stem}.png", (INSTRUMENT,)).read()
        cutouts += cut_out(image, mask, params)
        tissue = tissue_of(image, mask) if (mask == 1).any() else None  # With no mask at all, one may be missing.
        if tissue is not None:
            tissues.append(tissue)
    return cutouts, tissues


def videos(endoscapes: Path, params: ShaftParams, tune: bool) -> Iterator[tuple[str, KnownPaths]]:
    """Each scenario three times, or five to tune on, with a name."""
    cutouts, tissues = materials(endoscapes / ("train_seg" if tune else "val_seg"), params)
    for number, scenario in enumerate(SCENARIOS * (5 if tune else 3)):
        name = f"{'tune' if tune else 'test'}_{number:02d}_{scenario.name.split()[0]}"
        yield name, KnownPaths(scenario, cutouts, tissues, seed=number + (0 if tune else 1000))


def _around_tips(rows: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    half = TIP_BOX_PX / 2
    corners = {
        "x1": rows["tip_x"] - half,
        "y1": rows["tip_y"] - half,
        "x2": rows["tip_x"] + half,
        "y2": rows["tip_y"] + half,
    }
    return with_empty_frames(
        rows[["frame", "track"]].assign(case=frames["case"].iloc[0], tool="tip", **corners), frames
    )


def errors(video: KnownPaths, apms: dict[str, Any], tracks: pd.DataFrame | None = None) -> dict[str, float | None]:
    """Each figure's signed relative error, NaN where it was withheld; the coverage; and with `tracks`, IDF1."""
    found = pd.Series(apms["corrected"] or {}, dtype=object)
    truth = pd.Series(asdict(video.truth()))
    row = (found.reindex(truth.index).astype(float) / truth - 1).to_dict()
    row["measured"] = apms["coverage"]["measured_share"]
    if tracks is not None:
        frames = looked_at(tracks)
        row["idf1"] = score_tracks(_around_tips(video.tips(), frames), _around_tips(present(tracks), frames))["idf1"]
    return row


def _thinned_boxes(tracks: pd.DataFrame, loss: str, seed: int) -> pd.DataFrame:
    """The detector's own boxes with their identities, less a third of them `singly` or in `bursts` of a second."""
    boxes = (
        present(tracks)[lambda rows: rows["detected"]].drop(columns=["detected"]).filter(regex=r"^(?!tip|step|shaft)")
    )
    rng = np.random.default_rng(seed)
    lost = {"none": False, "singly": rng.random(len(boxes)) < 1 / 3, "bursts": boxes["time_s"] % 3 // 1 == 1}[loss]
    frames = looked_at(boxes)
    return with_empty_frames(boxes[~np.broadcast_to(lost, len(boxes))], frames)


def _report(title: str, rows: dict[str, dict[str, float | None]]) -> None:
    table = pd.DataFrame(rows, dtype=float).T
    sizes = table.abs()
    summary = {"median size": sizes.median(), "worst": sizes.max(), "least": sizes.min(), "given": sizes.count()}
    print(f"\n{title}", pd.concat([table, pd.DataFrame(summary).T]).round(3).to_string(), sep="\n", flush=True)


def main(endoscapes: Path, study: Path, folder: Path, tune: bool) -> None:
    made = dict(videos(endoscapes, Workspace.open(study).params.read("follow.shaft", ShaftParams), tune))
    paths = {name: folder / "videos" / f"{name}.mp4" for name in made}
    for name, video in made.items():
        if not paths[name].exists():
            video.write(paths[name])
    out = lapbench.analyze(list(paths.values()), folder / ("tune" if tune else "test"), study=study).parent
    tracks = {name: read_boxes(out / name / "tracks.csv") for name in made}
    _report(
        "analyze", {name: errors(made[name], read_json(out / name / "apm.json")[name], tracks[name]) for name in made}
    )
    for loss in ("none", "singly", "bursts"):
        rows = {}
        for seed, name in enumerate(made):
            boxes = _thinned_boxes(tracks[name], loss, seed)
            if len(present(boxes)):
                write_boxes(folder / "boxes.csv", boxes)
                rows[name] = errors(
                    made[name], lapbench.apm(folder / "boxes.csv", video=paths[name], study=study)[name]
                )
        _report(f"apm --video on boxes alone, lost: {loss}", rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), tune=sys.argv[4:] == ["tune"])
