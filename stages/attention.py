"""Records where SCA looks in one test case of the highest grade."""

import numpy as np

from lapbench.core.files import write_json
from lapbench.difficulty.attention import sca_attention
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.grader import Grader
from lapbench.study import paths
from lapbench.study.stage import Stage, run

THUMBNAIL_PX = 64


def main(stage: Stage, scale: str) -> None:
    if not paths.grader(scale, "gl_sca").exists():
        write_json(paths.attention_result(scale), None)
        return
    grader = Grader.load(paths.grader(scale, "gl_sca"))
    card = grader.card
    fold = Splits.load(paths.split(scale)).folds[0]
    case = fold.cases["test"][fold.ranks["test"].argmax()]
    clip = np.load((paths.FRAMES if card.end_to_end else paths.FEATURES) / f"{case}.npy", mmap_mode="r")
    numbers, weights = sca_attention(grader, clip)
    result = {"case": case, "time_s": (numbers / card.frames.fps).tolist(), "weights": weights.tolist()}
    if card.frame_channels and (card.synthetic or stage.read("show_real_frames", bool)):
        step = max(1, card.frames.size // THUMBNAIL_PX)
        frames = np.load(paths.FRAMES / f"{case}.npy", mmap_mode="r")[numbers]
        result["frames"] = [frame[::step, ::step].tobytes().hex() for frame in frames]
    write_json(paths.attention_result(scale), result)


if __name__ == "__main__":
    run(main)
