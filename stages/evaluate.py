"""Scores one scale's predictions, beside the controls and the raters."""

from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.core.params import Fraction
from lapbench.core.stage import Stage, run
from lapbench.difficulty import metrics
from lapbench.difficulty.controls import blind_controls, human_scores
from lapbench.difficulty.predictions import read_predictions


def main(stage: Stage, scale: str) -> None:
    tau, split = stage.read("score.tau", Fraction), pd.read_parquet(f"work/splits/{scale}.parquet")
    ratings = pd.read_parquet("work/data/ratings.parquet", filters=[("scale", "==", scale)])
    result: dict[str, Any] = {
        "tau": tau,
        "counts": split.groupby(["grade", "part"]).size().rename("cases").reset_index().to_dict("records"),
        "no_majority": int((~split["majority"]).sum()),
        "short_cases": read_json(Path("work/short_cases.json")),
    }
    for part in ("val", "test"):
        scores, by_window = {}, {}
        for variant in stage.read("model.variants", list[str]):
            (each,) = read_predictions(Path("work/predictions", scale, f"{variant}_{part}.csv"))[scale]
            scores[variant] = metrics.score(each.truth, each.probabilities, tau)
            by_window[variant] = metrics.by_window(each.truth, each.probabilities)
        controls = blind_controls(each, split.loc[split["part"] == "train", "grade"], tau)
        humans = human_scores(ratings, split[split["part"] == part])
        result[part] = {"cases": len(each.cases), "scores": humans | controls | scores, "by_window": by_window}
    write_json(Path("results/difficulty", f"{scale}.json"), result)


if __name__ == "__main__":
    run(main)
