"""Writes the tables, figures and page, and the validation metrics that experiments are compared on."""

from pathlib import Path

from lapbench.core.params import Names
from lapbench.core.progress import say
from lapbench.report.benchmark import write_report
from lapbench.study.stage import Stage, run


def main(stage: Stage) -> None:
    write_report(
        Path("results"),
        Path("reports"),
        stage.read("scales", Names),
        stage.read("ablations", Names),
        stage.read("detectors", Names),
        stage.read("holdouts", Names),
        stage.read("phantoms", Names),
    )
    say("The report is reports/index.html.")


if __name__ == "__main__":
    run(main)
