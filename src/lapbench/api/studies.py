"""Making a study, comparing its experiments, and clearing it."""

from pathlib import Path
from typing import TYPE_CHECKING

from lapbench.api.arguments import File, open_workspace, optional_path
from lapbench.core.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

HEADLINE_METRICS = r"\.(qwk|map50|ports_hota)$"


def _study_folder(study: File | None) -> Path:
    root = open_workspace(study).root
    if root is None:
        raise UserError("this folder is not a study; name one")
    return root


def init(folder: File, preset: str = "demo", data: File | None = None, *, upgrade: bool = False) -> None:
    """Makes a study, or with `upgrade` refreshes its code and points it at `data`."""
    from lapbench.study.create import create_study

    create_study(Path(folder), preset, optional_path(data), upgrade)


def experiments(study: File | None = None, metrics: str = HEADLINE_METRICS) -> "pd.DataFrame":
    """A row for each DVC experiment: the params that differ, and the validation metrics that match `metrics`."""
    from lapbench.study.experiments import experiment_table

    return experiment_table(_study_folder(study), metrics)


def prune(study: File | None = None, days: float = 30) -> int:
    """Removes a study's cached per-case results that no run has used for `days`, and returns their size in bytes."""
    from lapbench.core.files import Cache
    from lapbench.study.stage import cache_folder

    return Cache(cache_folder(_study_folder(study)), "").prune(days)
