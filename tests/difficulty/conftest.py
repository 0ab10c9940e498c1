"""Small studies whose stages run in this process, which spares each of them the imports."""

from contextlib import chdir
from importlib import import_module

import numpy as np
import pytest
import timm
import torch

import lapbench
from lapbench.core.params import load_yaml
from lapbench.study.stage import Stage
from tests.builders import write_video
from tests.difficulty.studies import FPS, QUICK, set_params, tissue

BY_SCALE = ("split", "train", "evidence", "controls", "regression", "evaluate", "attention")


def run_stages(root):
    with chdir(root):
        import_module("stages.code").main()
        calls = [("check",), ("frames",), ("features",)]
        params = load_yaml(root / "params.yaml")
        calls += [(name, scale) for scale in params["scales"] for name in BY_SCALE]
        calls += [("ablate", scale, axis) for scale in params["scales"] for axis in params["ablations"]]
        for name, *arguments in [*calls, ("report",)]:
            import_module(f"stages.{name}").main(Stage(name, arguments), *arguments)


@pytest.fixture(scope="session")
def make_study(tmp_path_factory):
    def make(data, preset="demo", *layers):
        root = tmp_path_factory.mktemp("study") / "study"
        lapbench.init(root, preset, data)
        set_params(root, QUICK, *layers)
        run_stages(root)
        return root

    return make


@pytest.fixture(scope="session")
def filmed_study(make_study, tmp_path_factory):
    """The cholec80 preset on generated videos. Video n lasts 8 + n seconds, and is the brighter the longer it is."""
    data = tmp_path_factory.mktemp("cholec80")
    (data / "videos").mkdir()
    for number in range(1, 25):
        times_s = np.arange((8 + number) * FPS) / FPS
        write_video(data / f"videos/video{number:02d}.mp4", times_s, tissue(len(times_s), number), rate=FPS)
    weights = tmp_path_factory.mktemp("weights") / "small.pt"
    torch.manual_seed(0)
    torch.save(timm.create_model("resnet10t").state_dict(), weights)
    backbone = {"name": "resnet10t", "weights": str(weights), "grid": 1, "batch": 4}
    return make_study(data, "cholec80", {"backbone": backbone, "frames": {"size": 32, "window_s": 3, "w_max": 3}})
