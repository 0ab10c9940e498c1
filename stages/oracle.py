"""On the phantom, the predictions of an oracle that knows the findings shown so far."""

from pathlib import Path

import numpy as np
import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.settings import FramesParams
from lapbench.phantom.oracle import oracle, vote_given_levels
from lapbench.study.stage import Stage, run


def main(stage: Stage, phantom: str, scale: str) -> None:
    frames = FramesParams(**read_json(Path("work/frames/about.json"))["frames"])
    seen_s = np.arange(1, frames.w_max + 1) * frames.window_s - 1 / frames.fps
    splits, out = Splits.load(Path(), scale), Path("work/predictions", scale, "oracles", phantom)
    onset_s, votes = stage.read("phantom.finding_onset_s", tuple[float, float]), vote_given_levels(scale, splits.grades)
    findings = pd.read_csv(f"work/phantom/{phantom}/truth/findings.csv").groupby("case")
    known = {case: oracle(rows, onset_s, seen_s, votes) for case, rows in findings}
    splits.run(lambda *_: lambda cases: np.stack([known[case] for case in cases]), [0], out)
    write_json(out / "about.json", {})


if __name__ == "__main__":
    run(main)
