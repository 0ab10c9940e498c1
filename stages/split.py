"""Votes on each case's grade and splits the cases of one scale."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import atomic, read_json
from lapbench.core.progress import say
from lapbench.core.stage import Stage, run
from lapbench.data.grades import vote
from lapbench.data.splits import SplitParams, stratified_split


def main(stage: Stage, scale: str) -> None:
    ratings, short = pd.read_parquet("work/data/ratings.parquet"), read_json(Path("work/short_cases.json"))
    votes = vote(ratings[(ratings["scale"] == scale) & ~ratings["case"].isin(short)])
    split = stratified_split(votes, stage.read("split", SplitParams), scale)
    with atomic(Path("work/splits", f"{scale}.parquet")) as path:
        split.to_parquet(path)
    for grade, count in split[split["part"] == "rare"].groupby("grade").size().items():
        say(f"{scale}: grade {grade} is dropped, with only {count} cases.")


if __name__ == "__main__":
    run(main)
