"""Times a step of end-to-end SurgPrOD, as a study's params have it, against the same step in plain fp32.

    python benchmarks/training_step.py STUDY

For the paper's size, give it a study of the `paper` preset on a machine with a GPU. The frames are noise.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import ratio, seconds

from lapbench.core.params import Params, RunParams
from lapbench.difficulty.backbone import Backbone
from lapbench.difficulty.grader import SurgProdCard
from lapbench.difficulty.settings import BackboneParams, FramesParams, ModelParams, TrainParams, TransformerParams
from lapbench.difficulty.training import fit
from lapbench.nets.hardware import Hardware, set_up

ROUNDS, FEW, MANY = 3, 2, 10


def main(params: Params) -> None:
    frames = params.read("frames", FramesParams).model_copy(update={"w_max": 1})
    backbone, train = params.read("backbone", BackboneParams), params.read("train", TrainParams)
    card = SurgProdCard(
        synthetic=True,
        frames=frames,
        backbone=backbone,
        channels=Backbone(backbone, pretrained=False).channels(frames.size),
        grades=[1, 2],
        components=None,
        end_to_end=True,
        snapshots=params.read("model", ModelParams).snapshots("gl_sca", 1),
        transformer=params.read("transformer", TransformerParams),
    )
    clips = [np.random.default_rng(0).integers(256, size=(frames.per_window, frames.size, frames.size, 3), dtype="u1")]
    parts, peak_bytes = ("train", "val"), {}

    def run(hardware: Hardware, steps: int) -> None:
        short = train.model_copy(update={"epochs": 1, "windows_per_case": steps * train.batch})
        with tempfile.TemporaryDirectory() as scratch:
            data = dict.fromkeys(parts, clips), dict.fromkeys(parts, np.zeros(1, int))
            peak_bytes[hardware] = fit(card, short, *data, 0, hardware, "Timing", Path(scratch, "a"))[1].peak_bytes

    def step_s(hardware: Hardware) -> float:
        """The difference of two trainings, so that loading and validation do not count."""
        return (seconds(partial(run, hardware, MANY)) - seconds(partial(run, hardware, FEW))) / (MANY - FEW)

    both = [fast := set_up(params.read("run", RunParams)), Hardware(fast.device, bf16=False)]
    run(fast, FEW)
    ours, plain = np.array([list(map(step_s, both)) for _ in range(ROUNDS)]).T
    memory = " against ".join(f"{peak_bytes[each] / 1e9:.2f} GB" for each in both)
    print(f"{fast}: {np.median(ours):.2f} s against {np.median(plain):.2f} s, {ratio(ours, plain)}; {memory}")


if __name__ == "__main__":
    main(Params.load(Path(sys.argv[1], "params.yaml")))
