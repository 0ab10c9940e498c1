"""Making a study, comparing its experiments, and clearing it."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.api import studies
from lapbench.cli.app import app
from lapbench.core.errors import UserError
from lapbench.study.template import preset_names


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str, typer.Option(help=f"One of {', '.join(preset_names())}.", metavar="NAME")] = "demo",
    data: Annotated[
        list[Path] | None, typer.Option(help="Your footage and labels, read in place.", metavar="PATH")
    ] = None,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Refresh an existing study's code.")] = False,
) -> None:
    """Make a study: a Git and DVC folder where `dvc repro` runs."""
    if data and len(data) > 1:
        raise UserError("give --data once: put both folders in one, and list them under data.sources in params.yaml")
    api.init(folder, preset, data[0] if data else None, upgrade=upgrade)
    print(f"The study in {folder} is ready. Run `dvc repro` there.")


@app.command()
def experiments(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    metrics: Annotated[
        str, typer.Option(help="A regular expression for the metrics to show; . shows all.", metavar="PATTERN")
    ] = studies.HEADLINE_METRICS,
) -> None:
    """Compare a study's DVC experiments: the params that differ, and the main validation metrics."""
    table = studies.experiments(folder, metrics)
    print("No params differ, and there are no results yet." if table.empty else table.to_string(na_rep="-"))


@app.command()
def prune(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    days: Annotated[float, typer.Option(help="Keep what a run has used within this many.", min=0)] = 30,
) -> None:
    """Remove old per-case results from a study's cache."""
    print(f"Removed {api.prune(folder, days) / 1e6:,.0f} MB. `dvc gc --workspace` clears DVC's own cache.")
