"""Decodes the opening of each graded operation, once."""

from pathlib import Path

import numpy as np

from lapbench.core.files import copy_file, digest, write_json
from lapbench.core.params import RunParams
from lapbench.core.progress import say
from lapbench.core.workers import fill_cache
from lapbench.data.catalog import Catalog
from lapbench.difficulty.clips import read_clip
from lapbench.difficulty.settings import FramesParams
from lapbench.study.stage import Stage, run


def main(stage: Stage) -> None:
    params, catalog = stage.read("frames", FramesParams), Catalog.load(Path("work/data/graded.json"))
    recordings, windows = catalog.recordings(stage.data_folder), {}
    keys = {case: digest(stage.cache.code, catalog.key(case), params) for case in recordings}

    def decode(case: str, path: Path, _: RunParams) -> None:
        np.save(path, read_clip(recordings[case], params))

    for case, path in fill_cache(stage.cache, keys, ".npy", decode, stage.run, "Decoding").items():
        copy_file(path, Path("work/frames", f"{case}.npy"))
        windows[case] = len(np.load(path, mmap_mode="r")) // params.per_window
    about = {"synthetic": catalog.synthetic, "frames": params.model_dump(), "keys": keys}
    write_json(Path("work/frames/about.json"), about)
    short = {case: count for case, count in windows.items() if count < params.w_max}
    write_json(Path("work/short_cases.json"), short)
    for case, count in short.items():
        name = catalog.cases[case].name
        say(f"{name} is left out: it ends before window {params.w_max}; frames.w_max {count} would admit it.")
    if not keys:
        say("No graded cases, so nothing to decode.")


if __name__ == "__main__":
    run(main)
