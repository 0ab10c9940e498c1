"""Votes on each case's grade and splits the cases of one scale. A recording keeps the part it was first given."""

import pandas as pd

from lapbench.core.files import atomic, read_json, write_json, write_text
from lapbench.core.progress import say
from lapbench.data.outcomes import Length, Outcomes
from lapbench.data.splits import SplitParams, split_scale
from lapbench.data.tables import to_csv
from lapbench.data.votes import disagreements, vote
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str) -> None:
    params = stage.read("split", SplitParams)
    outcome = stage.read("outcomes", Outcomes).get(scale)
    cases = pd.read_parquet(paths.CASES)
    ratings = pd.read_parquet(paths.RATINGS, filters=[("scale", "==", scale)])
    if isinstance(outcome, Length):
        ratings["value"] -= ratings["case"].map(read_json(paths.SCOPE_ENTRIES)).astype(float).fillna(0) / 60
    long_enough = ratings[~ratings["case"].isin(read_json(paths.SHORT_CASES))]
    ledger_file = paths.split_ledger(scale)
    ledger = read_json(ledger_file) if ledger_file.exists() else {}
    split = split_scale(long_enough, cases, params, scale, ledger, pd.read_parquet(paths.SPLIT_LISTS), outcome)
    write_json(ledger_file, ledger)
    with atomic(paths.split(scale)) as path:
        split.to_parquet(path)
    shared = split.assign(grade=split["grade"].astype("Int64").mask(split["part"] == "test"))
    write_text(paths.shared_split(scale), to_csv(shared[["case", "video", "repeat", "fold", "part", "grade"]]))
    votes = vote(ratings, params.ties)
    votes.to_parquet(paths.votes(scale))
    to_settle = cases[["case", "video"]].merge(disagreements(ratings, votes), on="case", how="right")
    write_text(paths.disagreements(scale), to_csv(to_settle))
    for grade, count in split[split["part"] == "rare"].groupby("grade").size().items():
        say(f"{scale}: grade {grade} is dropped, with only {count} cases.")


if __name__ == "__main__":
    run(main)
