"""Inputs for the small studies."""

import numpy as np

from lapbench.study.create import change_params

FPS = 5
QUICK = {
    "run": {"workers": 1},
    "ablations": [],
    "split": {"repeats": 0, "min_cases": 3},
    "model": {"variants": ["matched", "gl_sca"], "t": 2},
    "train": {"epochs": 1},
    "evidence": {"steps": 10, "members": 2, "components": 8},
    "pooled": {"components": [4], "penalties": [0.1]},
}


def set_params(root, *layers):
    (root / "params.yaml").write_text(change_params(root / "params.yaml", list(layers)))


def tissue(count, number):
    """Red pictures that differ from frame to frame."""
    noise = np.random.default_rng(number).integers(25, size=(count, 6, 8, 3)).repeat(8, 1).repeat(8, 2)
    return (noise + np.array([120 + 4 * number, 40, 40])).astype(np.uint8)
