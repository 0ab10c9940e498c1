"""Records where SCA looks in one test case of the highest grade."""

from pathlib import Path

import numpy as np

from lapbench.core.files import write_json
from lapbench.difficulty.attention import sca_attention
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.grader import Grader
from lapbench.study.stage import Stage, run

THUMBNAIL_PX = 64


def main(stage: Stage, scale: str) -> None:
    out, model = Path("results/attention", f"{scale}.json"), Path("models/difficulty", scale, "surgprod/gl_sca.pt")
    if not model.exists():
        return write_json(out, None)
    grader, fold = Grader.load(model), Splits.load(Path(), scale).folds[0]
    case, card = fold.cases["test"][fold.ranks["test"].argmax()], grader.card
    frames = np.load(f"work/frames/{case}.npy", mmap_mode="r")
    numbers, weights = sca_attention(grader, frames if card.end_to_end else np.load(f"work/features/{case}.npy"))
    result = {"case": case, "time_s": (numbers / card.frames.fps).tolist(), "weights": weights.tolist()}
    if card.synthetic or stage.read("show_real_frames", bool):
        step = max(1, card.frames.size // THUMBNAIL_PX)
        result["frames"] = [frame[::step, ::step].tobytes().hex() for frame in frames[numbers]]
    write_json(out, result)


if __name__ == "__main__":
    run(main)
