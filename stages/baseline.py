"""Trains GL-SCA on another backbone's view of the frames. Where its weights cannot be had, the row says so."""

from dataclasses import replace

from pydantic import PositiveInt

from lapbench.core.files import read_json, write_json
from lapbench.core.progress import say
from lapbench.difficulty.backbone import cached_tokens, load_backbone, token_keys, weights_digest
from lapbench.difficulty.experiment import Design
from lapbench.difficulty.settings import BaselineParams, Snapshots
from lapbench.nets.weights import Unavailable
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str, name: str) -> None:
    baseline = stage.read(f"baseline.{name}", BaselineParams)
    out = paths.predictions(scale) / "baselines" / name
    snapshots = Snapshots(
        t=stage.read("model.t", PositiveInt),
        k=stage.read("model.k", PositiveInt),
        sca_blocks=stage.read(f"sca_blocks.{scale}", PositiveInt),
    )
    experiment = experiment_on(stage, scale)
    if not experiment.footage.frame_channels:
        write_json(out / "about.json", {"not_run": "the study takes no frames"})
        return
    footage = experiment.footage.as_frames(paths.FRAMES)
    params = footage.backbone.model_copy(update={"name": name, "weights": baseline.weights})
    try:
        channels = load_backbone(params).channels(footage.frames.size)
    except Unavailable as error:
        say(f"{error}, or run `dvc repro -f -s baseline` once it can be reached.")
        write_json(out / "about.json", {"not_run": "its weights could not be downloaded"})
        return
    keys = token_keys(read_json(paths.FRAMES / "about.json")["keys"], params, experiment.hardware, stage.cache)
    footage = replace(footage, backbone=params, backbone_digest=weights_digest(params), channels=channels, keys=keys)
    if not experiment.train.end_to_end:
        footage = replace(footage, files=cached_tokens(params, paths.FRAMES, keys, stage.run, stage.cache))
    tau = baseline.model_dump(include={"tau"}, exclude_none=True)
    replace(experiment, footage=footage).enter({out: Design(snapshots)}, **tau)


if __name__ == "__main__":
    run(main)
