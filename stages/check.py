"""Validates the data folder and turns it into the tables that every later stage reads."""

from pathlib import Path

from lapbench.core.errors import Problems
from lapbench.core.files import Cache, write_json
from lapbench.core.params import Names
from lapbench.core.progress import say
from lapbench.data.boxes import Tools
from lapbench.data.grades import grades_in_use
from lapbench.data.inventory import DataParams, Wanted, take_inventory
from lapbench.study.stage import Stage, cache_folder, run


def main(stage: Stage) -> None:
    grades = grades_in_use(stage.read("scales", Names), stage.read("grades", dict))
    tools = stage.read("tools", Tools) if stage.read("detectors", Names) else None
    variables, problems = stage.read("variables", list[str]), Problems()
    wanted = Wanted(grades, tools, variables, stage.read("split.group_by", str | None))
    cache = Cache(cache_folder(Path()), "check")  # Shared with `lapbench check`.
    found = take_inventory(stage.data_folder, stage.read("data", DataParams), wanted, cache, problems)
    problems.raise_any()
    found.catalog.only(found.ratings["case"]).save(Path("work/data/graded.json"))
    found.catalog.only(found.boxes["case"]).save(Path("work/data/boxed.json"))
    found.graded.drop(columns=variables).to_parquet("work/data/cases.parquet")
    found.graded[["case", *variables]].to_parquet("work/data/variables.parquet")
    found.takeovers.to_parquet("work/data/takeovers.parquet")
    found.ratings.to_parquet("work/data/ratings.parquet")
    found.boxes.to_parquet("work/data/boxes.parquet")
    summary = {"synthetic": found.catalog.synthetic, "cases": len(found.catalog.cases), "notes": found.notes}
    write_json(Path("results/study.json"), summary)
    for note in found.notes:
        say(note)


if __name__ == "__main__":
    run(main)
