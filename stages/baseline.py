"""Trains GL-SCA on another backbone. Where its weights cannot be had, the row says so."""

from dataclasses import replace
from pathlib import Path

from pydantic import PositiveInt

from lapbench.core.files import read_json, write_json
from lapbench.core.progress import say
from lapbench.difficulty.backbone import cached_tokens, load_backbone, token_keys
from lapbench.difficulty.settings import BaselineParams, Snapshots
from lapbench.nets.weights import Unavailable
from lapbench.study.stage import Stage, run
from stages._experiment import experiment_on


def main(stage: Stage, scale: str, name: str) -> None:
    own, out = stage.read(f"baseline.{name}", BaselineParams), Path("work/predictions", scale, "baselines", name)
    t, k = stage.read("model.t", PositiveInt), stage.read("model.k", PositiveInt)
    snapshots = Snapshots(t=t, k=k, sca_blocks=stage.read(f"sca_blocks.{scale}", PositiveInt))
    experiment = experiment_on(stage, scale)
    footage, hardware = experiment.footage, experiment.hardware
    params = footage.backbone.model_copy(update={"name": name, "weights": own.weights})
    try:
        backbone = load_backbone(params)
    except Unavailable as error:
        say(f"{error}, or run `dvc repro -f -s baseline` once it can be reached.")
        write_json(out / "about.json", {"not_run": "its weights could not be downloaded"})
        return
    keys = token_keys(read_json(Path("work/frames/about.json"))["keys"], params, hardware, stage.cache)
    footage = replace(footage, backbone=params, channels=backbone.channels(footage.frames.size), keys=keys)
    if not experiment.train.end_to_end:
        footage = replace(footage, files=cached_tokens(params, Path("work/frames"), keys, stage.run, stage.cache))
    replace(experiment, footage=footage).enter({out: snapshots}, **own.model_dump(include={"tau"}, exclude_none=True))


if __name__ == "__main__":
    run(main)
