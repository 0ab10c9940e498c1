"""A short view of a study's DVC experiments."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.errors import UserError


def _flat(files: dict[str, Any]) -> dict[str, Any]:
    """The values in the files of params or metrics that DVC has read, by their dotted names."""
    values = {key: value for file in files.values() for key, value in (file.get("data") or {}).items()}
    return pd.json_normalize(values).iloc[0].to_dict() if values else {}


def experiment_table(root: Path, metrics: str) -> pd.DataFrame:
    """A row for the workspace, the last commit and each of its finished experiments.

    The columns are the params that differ between the rows, and the validation metrics whose names match `metrics`.
    """
    from dvc.repo import Repo

    try:
        pattern = re.compile(metrics)
    except re.error as error:
        raise UserError(f"--metrics is not a regular expression: {error}") from None
    with Repo(str(root)) as repo:
        commits = repo.experiments.show(hide_queued=True, hide_failed=True)
    runs = [run for commit in commits for run in (commit, *(each.revs[0] for each in commit.experiments or []))]
    runs = [run for run in runs if run.data is not None]
    names = pd.Index([run.name or run.rev[:9] for run in runs], name="experiment")
    params = pd.DataFrame([_flat(run.data.params) for run in runs], names)
    scores = pd.DataFrame([_flat(run.data.metrics) for run in runs], names)
    shown = scores[[name for name in scores if pattern.search(name)]]
    return pd.concat([params.loc[:, params.astype(str).nunique() > 1], shown], axis=1)
