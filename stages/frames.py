"""Decodes the opening of each graded operation, once, and samples its activity at the same times."""

from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.errors import some
from lapbench.core.files import digest, read_json, write_json
from lapbench.core.params import RunParams
from lapbench.core.progress import say
from lapbench.core.workers import fill_cache
from lapbench.data.activity import at_samples
from lapbench.data.catalog import Catalog
from lapbench.difficulty.clips import as_clip, samples_of
from lapbench.difficulty.settings import FramesParams
from lapbench.scene.status import StatusParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def decode_all(
    stage: Stage, catalog: Catalog, keys: dict[str, str], params: FramesParams, status: StatusParams
) -> dict[str, float]:
    """Writes each case's clip, and returns the times at which the scope was seen to enter."""
    recordings = catalog.recordings(stage.data_folder)

    def decode(case: str, path: Path, _: RunParams) -> None:
        taken = list(samples_of(recordings[case], params, catalog.cases[case].start_given, status))
        entry_s = [sample.start_s for sample in taken[:1] if sample.entry_found]
        np.savez(path, clip=as_clip(taken, params), entry_s=entry_s)

    entries_s = {}
    for case, path in fill_cache(stage.cache, keys, ".npz", decode, stage.run, "Decoding").items():
        with np.load(path) as decoded:
            np.save(paths.FRAMES / f"{case}.npy", decoded["clip"])
            if decoded["entry_s"].size:
                entries_s[case] = decoded["entry_s"].item()
    return entries_s


def main(stage: Stage) -> None:
    params = stage.read("frames", FramesParams)
    status = stage.read("status", StatusParams)
    catalog = Catalog.load(paths.GRADED_CATALOG)
    inputs = read_json(paths.ACTIVITY / "about.json")
    keys = {case: digest(stage.cache.code, catalog.key(case), params, status) for case in catalog.cases}
    paths.FRAMES.mkdir(parents=True, exist_ok=True)
    entries_s = decode_all(stage, catalog, keys, params, status) if inputs["frames"] else {}
    sought = [case for case, entry in catalog.cases.items() if not (entry.start_given or entry.start_s)]
    unseen = [catalog.cases[case].name for case in sought if case not in entries_s]
    if inputs["frames"] and params.entry_within_s and unseen:
        say(f"The inside of a body was not seen in {some(unseen)}. Their windows count from the recording's start.")
        if not entries_s:  # This is no footage of bodies, so a model must not wait for one either.
            params = params.model_copy(update={"entry_within_s": 0.0})
    short = {}
    for case, entry in catalog.cases.items():
        count = params.w_max * params.per_window
        if inputs["frames"]:
            count = len(np.load(paths.FRAMES / f"{case}.npy", mmap_mode="r"))
        if inputs["signals"]:
            signals = pd.read_parquet(paths.ACTIVITY / f"{case}.parquet")
            sampled = at_samples(signals, entries_s.get(case, entry.start_s), count, params.fps, entry.excluded_s)
            count = len(sampled) - len(sampled) % params.per_window
            np.save(paths.sampled_activity(case), sampled[:count])
        windows = count // params.per_window
        if windows < params.w_max:
            short[case] = windows
            why = f"it ends before window {params.w_max}"
            say(f"{entry.name} is left out: {why}; frames.w_max {windows} would admit it.")
    about = {
        "synthetic": catalog.synthetic,
        "frames": params.model_dump(),
        "keys": keys,
        "has_frames": inputs["frames"],
    }
    write_json(paths.FRAMES / "about.json", about | {"signals": inputs["signals"], "activity_source": inputs["source"]})
    write_json(paths.SHORT_CASES, short)
    write_json(paths.SCOPE_ENTRIES, entries_s)
    if not keys:
        say("No graded cases, so nothing to decode.")


if __name__ == "__main__":
    run(main)
