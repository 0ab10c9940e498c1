"""Times the features, three scales and all ablations of a study against a loop that runs the backbone on each sample.

    python benchmarks/frozen_backbone.py STUDY

The study must have been run as far as `split`, and no further. The plain loop is timed on a slice of its backbone
passes alone, in fp32 and batches of the training's size, and scaled to the frames that the same trainings look at.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from timing import seconds

from lapbench.core.params import Params, RunParams
from lapbench.difficulty.backbone import Backbone
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.settings import BackboneParams, ModelParams, Snapshots, TrainParams, ablation_cells
from lapbench.study import paths

SLICE = 4


def frames_looked_at(study: Path, params: Params) -> int:
    """By each distinct model once, in training, in validation after each epoch, and in its last predictions."""
    model, train, w_max = (
        params.read("model", ModelParams),
        params.read("train", TrainParams),
        params.values["frames"]["w_max"],
    )
    base, total = params.read("ablation.base", Snapshots), 0
    for scale in params.values["scales"]:
        cases = {part: len(names) for part, names in Splits.load(study / paths.split(scale)).folds[0].cases.items()}
        rows = {model.snapshots(variant, params.values["sca_blocks"][scale]) for variant in model.variants}
        cells = {
            cell
            for axis in params.values["ablations"]
            for cell in ablation_cells(base, axis, params.values["ablation"]["values"][axis]).values()
        }
        each = train.epochs * (cases["train"] * train.windows_per_case + cases["val"] * w_max)
        total += sum((each + (kind in rows) * cases["test"] * w_max) * kind.t * (1 + kind.k) for kind in rows | cells)
    return total


@torch.inference_mode()
def main(study: Path) -> None:
    params = Params.load(study / "params.yaml")
    ours = seconds(lambda: subprocess.run(["dvc", "repro", "--quiet", "train", "ablate"], cwd=study, check=True))
    torch.set_num_threads(params.read("run", RunParams).cores)
    backbone, clip = (
        Backbone(params.read("backbone", BackboneParams)).eval(),
        np.load(next(study.glob("work/frames/*.npy"))),
    )
    batch = torch.from_numpy(np.resize(clip, (params.values["train"]["batch"], 24, *clip.shape[1:])))
    frame_s = np.median([seconds(lambda: backbone(batch)) for _ in range(SLICE)]) / batch.shape[:2].numel()
    plain = frame_s * (frames := frames_looked_at(study, params))
    print(f"{ours:.0f} s against {plain:.0f} s for {frames} frames, {plain / ours:.1f}×")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
