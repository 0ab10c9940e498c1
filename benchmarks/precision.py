"""Holds each precision against fp32, on the test operations of an m2cai16 study: mAP, and HOTA on their runs.

python benchmarks/precision.py STUDY WEIGHTS [PRECISION...]

With ONEDNN_MAX_CPU_ISA=AVX2 in the environment, oneDNN uses neither bf16 nor VNNI, as on an older processor.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from lapbench.core.files import read_json
from lapbench.data.boxes import consecutive_runs, looked_at, with_empty_frames
from lapbench.data.catalog import Catalog
from lapbench.detection.detector import Detector
from lapbench.detection.layout import LOWEST_SCORE
from lapbench.detection.scoring import score_boxes
from lapbench.study.stage import data_folder
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import scorable_truth
from lapbench.tracking.linking import link
from lapbench.tracking.scoring import score_tracks


def main(study: Path, weights: Path, precisions: list[str]) -> None:
    workspace = Workspace.open(study)
    params, (parts,) = workspace.detect_params(), study.glob("work/holdout/*/operation/parts.json")
    truth = pd.read_parquet(study / "work/data/boxes.parquet", filters=[("case", "in", read_json(parts)["test"])])
    recordings = Catalog.load(study / "work/data/boxed.json").recordings(data_folder(study, workspace.params))
    with tempfile.TemporaryDirectory() as scratch:
        for precision in precisions:
            detector = Detector(weights, workspace.run.model_copy(update={"precision": precision}), Path(scratch))
            found = pd.concat(
                detector.detect(
                    case, recordings[case].frames_at(rows["frame"]), conf=LOWEST_SCORE, iou=params.iou, imgsz=None
                )
                for case, rows in truth.groupby("case")
            )
            runs = consecutive_runs(looked_at(found), workspace.params.read("runs.min_frames", int))
            kept = with_empty_frames(found[found["score"] > params.conf], runs)
            tracks = link(kept, workspace.tracker(None), recordings)
            tracked = score_tracks(scorable_truth(truth, kept), tracks, by_run=True)
            boxes = score_boxes(truth, found)
            print(
                f"| {detector.engine(None)} | {boxes['map50']:.3f} | {boxes['map']:.3f} | {tracked['hota']:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or ["fp32", "bf16", "int8"])
