"""Sets aside the labels of the held-out operations, on which trackers are tuned and scored."""

import pandas as pd

from lapbench.core.files import atomic, read_json
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, detector: str) -> None:
    boxes = pd.read_parquet(paths.BOXES)
    parts = read_json(paths.holdout_parts(detector))
    with atomic(paths.tracking_truth(detector)) as path:
        boxes[boxes["case"].isin(parts["val"] + parts["test"])].to_parquet(path)


if __name__ == "__main__":
    run(main)
