"""Runs the frozen backbone over each case's frames, once."""

from pathlib import Path

import numpy as np

from lapbench.core.files import digest, digest_files, read_json, write_json
from lapbench.core.progress import progress, say
from lapbench.core.stage import Stage, run
from lapbench.difficulty.settings import BackboneParams


def main(stage: Stage) -> None:
    params, about = stage.read("backbone", BackboneParams), read_json(Path("work/frames/about.json"))
    if about["keys"]:
        from lapbench.difficulty.backbone import Backbone, encode
        from lapbench.nets.hardware import set_up
        from lapbench.nets.weights import fetch

        hardware, backbone = set_up(stage.run), Backbone(params)
        method = (stage.cache.code, params, digest_files([fetch(params.weights)]), hardware)
        about["keys"] = {case: digest(method, key) for case, key in about["keys"].items()}
        for case, key in progress(about["keys"].items(), "Backbone features"):
            clip, out = np.load(f"work/frames/{case}.npy", mmap_mode="r"), Path("work/features", f"{case}.npy")
            stage.cache.fill(out, key, lambda path: np.save(path, encode(backbone, clip, hardware)))  # noqa: B023
        about["channels"] = np.load(out, mmap_mode="r").shape[-1]
    else:
        say("No graded cases, so no features.")
    write_json(Path("work/features/about.json"), about | {"backbone": params.model_dump()})


if __name__ == "__main__":
    run(main)
