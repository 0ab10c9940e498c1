"""Runs the frozen backbone over each case's frames, once, and joins each frame's tokens to its second's activity."""

import numpy as np

from lapbench.core.files import copy_file, digest, digest_files, read_json, write_json
from lapbench.core.progress import say
from lapbench.difficulty.footage import join_tokens
from lapbench.difficulty.settings import BackboneParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage) -> None:
    params = stage.read("backbone", BackboneParams)
    about = read_json(paths.FRAMES / "about.json") | {"backbone_digest": None}
    about["channels"] = len(about["signals"])
    tokens = {}
    if not about["keys"]:
        say("No graded cases, so no features.")
    elif about["has_frames"]:
        from lapbench.difficulty.backbone import cached_tokens, load_backbone, token_keys, weights_digest
        from lapbench.nets.hardware import set_up

        about["keys"] = token_keys(about["keys"], params, set_up(stage.run), stage.cache)
        about["channels"] += load_backbone(params).channels(about["frames"]["size"])
        about["backbone_digest"] = weights_digest(params)
        tokens = cached_tokens(params, paths.FRAMES, about["keys"], stage.run, stage.cache)
    else:
        params = params.model_copy(update={"grid": 1})
    paths.FEATURES.mkdir(parents=True, exist_ok=True)
    for case, key in about["keys"].items():
        out = paths.FEATURES / f"{case}.npy"
        if about["signals"]:
            activity = paths.sampled_activity(case)
            np.save(out, join_tokens(np.load(tokens[case]) if tokens else None, np.load(activity)))
            about["keys"][case] = digest(key, digest_files([activity]))
        else:
            copy_file(tokens[case], out)
    write_json(paths.FEATURES / "about.json", about | {"backbone": params.model_dump()})


if __name__ == "__main__":
    run(main)
