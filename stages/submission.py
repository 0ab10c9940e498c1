"""Holds another group's predictions file to the study's splits and truth."""

import pandas as pd
from pydantic import PositiveInt

from lapbench.core.files import write_json, write_text
from lapbench.core.params import Names
from lapbench.data.tables import to_csv
from lapbench.difficulty.folds import Splits
from lapbench.difficulty.predictions import Reference, read_predictions
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def main(stage: Stage, scale: str, name: str) -> None:
    splits = {each: Splits.load(paths.split(each)) for each in stage.read("scales", Names)}
    reference = Reference(splits, stage.read("frames.w_max", PositiveInt))
    runs = read_predictions(paths.submission(name), reference).get(scale, [])
    out = paths.predictions(scale) / "files" / name
    for design in {each.design for each in runs}:
        chosen = [each for each in runs if each.design == design]
        tables = [splits[scale].table_of(each.cases, each.truth, each.probabilities) for each in chosen]
        numbered = [table.assign(scale=scale, repeat=number) for number, table in enumerate(tables)]
        write_text(out / f"{design}.csv", to_csv(pd.concat(numbered)))
    write_json(out / "about.json", {"unchecked": True})


if __name__ == "__main__":
    run(main)
