"""Votes on each case's grade and splits the cases of one scale. A recording keeps the part it was first given."""

from pathlib import Path

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json, write_text
from lapbench.core.progress import say
from lapbench.data.splits import SplitParams, shuffle_grades, stratified_split
from lapbench.data.tables import to_csv
from lapbench.data.votes import vote
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    params, ledger_file = stage.read("split", SplitParams), Path("splits", f"{scale}.json")
    ratings, short = pd.read_parquet("work/data/ratings.parquet"), read_json(Path("work/short_cases.json"))
    votes = vote(ratings[(ratings["scale"] == scale) & ~ratings["case"].isin(short)])
    ledger = read_json(ledger_file) if ledger_file.exists() else {}
    split = stratified_split(votes.merge(pd.read_parquet("work/data/cases.parquet")), params, scale, ledger)
    split = shuffle_grades(split, params.seed) if params.shuffle_grades else split
    write_json(ledger_file, ledger)
    with atomic(Path("work/splits", f"{scale}.parquet")) as path:
        split.to_parquet(path)
    shared = split.assign(grade=split["grade"].astype("Int64").mask(split["part"] == "test"))
    write_text(
        Path("work/splits", f"{scale}.csv"), to_csv(shared[["case", "video", "repeat", "fold", "part", "grade"]])
    )
    for grade, count in split[split["part"] == "rare"].groupby("grade").size().items():
        say(f"{scale}: grade {grade} is dropped, with only {count} cases.")


if __name__ == "__main__":
    run(main)
