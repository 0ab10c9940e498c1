"""On the phantom, the predictions of an oracle that knows the findings shown so far."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.settings import FramesParams
from lapbench.phantom.oracle import oracle, vote_given_levels
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, phantom: str, scale: str) -> None:
    splits = Splits.load(paths.split(scale))
    out = paths.predictions(scale) / "oracles" / phantom
    write_json(out / "about.json", {})
    if splits.values is not None:  # The findings say nothing of a number.
        return
    frames = FramesParams(**read_json(paths.FRAMES / "about.json")["frames"])
    seen_s = np.arange(1, frames.w_max + 1) * frames.window_s - 1 / frames.fps
    entries_s = read_json(paths.SCOPE_ENTRIES)
    onset_s = stage.read("phantom.finding_onset_s", tuple[float, float])
    votes = vote_given_levels(scale, splits.grades)
    findings = pd.read_csv(paths.phantom_truth(phantom, "findings")).groupby("case")
    known = {case: oracle(rows, onset_s, entries_s.get(case, 0) + seen_s, votes) for case, rows in findings}

    def predict(cases: Sequence[str]) -> np.ndarray:
        return np.stack([known[case] for case in cases])

    splits.run(lambda fold, seed: predict, [0], out)


if __name__ == "__main__":
    run(main)
