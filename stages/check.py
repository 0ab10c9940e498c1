"""Validates the data folder and turns it into the tables that every later stage reads."""

from pathlib import Path

from lapbench.core.errors import Problems
from lapbench.core.files import Cache, write_json
from lapbench.core.params import Names
from lapbench.core.progress import say
from lapbench.data.activity import ActivityParams, Inputs
from lapbench.data.boxes import Tools
from lapbench.data.grades import grades_in_use
from lapbench.data.inventory import DataParams, Wanted, take_inventory
from lapbench.data.outcomes import Outcomes
from lapbench.data.records import RecordsWanted
from lapbench.data.register import Register
from lapbench.study import paths
from lapbench.study.register_files import register_files
from lapbench.study.stage import Stage, cache_folder, run


def main(stage: Stage) -> None:
    records = RecordsWanted(
        scales=stage.read("scales", Names),
        inputs=stage.read("inputs", Inputs),
        activity=stage.read("activity", ActivityParams),
        defined_outcomes=stage.read("outcomes", Outcomes),
        lists=stage.read("split.lists", str | None),
    )
    grades = grades_in_use(records.rated, stage.read("grades", dict))
    tools = stage.read("tools", Tools) if stage.read("detectors", Names) else None
    variables = stage.read("variables", list[str])
    problems = Problems()
    wanted = Wanted(grades, tools, variables, stage.read("split.group_by", str | None), records)
    cache = Cache(cache_folder(Path()), "check")  # Shared with `lapbench check`.
    register = Register.load(*register_files(Path(), stage.data_folder))
    found = take_inventory(stage.data_folder, stage.read("data", DataParams), wanted, cache, problems, register)
    problems.raise_any()
    register.save(*register_files(Path(), stage.data_folder))
    found.catalog.only(found.ratings["case"]).save(paths.GRADED_CATALOG)
    found.labelled.save(paths.BOXED_CATALOG)
    found.graded.drop(columns=variables).to_parquet(paths.CASES)
    found.graded[["case", *variables]].to_parquet(paths.VARIABLES)
    found.takeovers.to_parquet(paths.TAKEOVERS)
    found.ratings.to_parquet(paths.RATINGS)
    found.records.save_inputs(paths.ACTIVITY, found.ratings["case"])
    found.records.phase_minutes(found.ratings["case"]).to_parquet(paths.PHASE_LENGTHS)
    found.records.lists.to_parquet(paths.SPLIT_LISTS)
    found.boxes.to_parquet(paths.BOXES)
    entries = found.catalog.cases.values()
    summary = {
        "synthetic": found.catalog.synthetic,
        "cases": len(entries),
        "notes": found.notes,
        "sources": {entry.source: {"site": entry.site, "terms": entry.terms} for entry in entries},
    }
    write_json(paths.STUDY_SUMMARY, summary)
    for line in (*found.account.lines, *found.notes):
        say(line)


if __name__ == "__main__":
    run(main)
