"""Runs the frozen backbone over each case's frames, once."""

from pathlib import Path

from lapbench.core.files import copy_file, read_json, write_json
from lapbench.core.progress import say
from lapbench.difficulty.settings import BackboneParams
from lapbench.study.stage import Stage, run


def main(stage: Stage) -> None:
    params, about = stage.read("backbone", BackboneParams), read_json(Path("work/frames/about.json"))
    if about["keys"]:
        from lapbench.difficulty.backbone import cached_tokens, load_backbone, token_keys
        from lapbench.nets.hardware import set_up

        hardware, backbone = set_up(stage.run), load_backbone(params)
        about["keys"] = token_keys(about["keys"], params, hardware, stage.cache)
        about["channels"] = backbone.channels(about["frames"]["size"])
        for case, path in cached_tokens(params, Path("work/frames"), about["keys"], stage.run, stage.cache).items():
            copy_file(path, Path("work/features", f"{case}.npy"))
    else:
        say("No graded cases, so no features.")
    write_json(Path("work/features/about.json"), about | {"backbone": params.model_dump()})


if __name__ == "__main__":
    run(main)
