"""Validates a study's params and data before anything costly runs."""

from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from lapbench.core.errors import Problems, UserError, suggest
from lapbench.core.params import Fraction, Names, Params, RunParams, Section
from lapbench.core.stage import data_folder
from lapbench.data.boxes import Tools
from lapbench.data.download import DownloadParams
from lapbench.data.grades import Grades, grades_in_use, vote
from lapbench.data.splits import HoldoutParams, SplitParams, holdout_split, stratified_split
from lapbench.detection.settings import DetectorParams, DetectParams
from lapbench.difficulty import settings as difficulty
from lapbench.motion.trajectories import MotionParams
from lapbench.phantom.operation import PhantomParams
from lapbench.study.inventory import DataParams, graded_cases, take_inventory
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import CONTROL
from lapbench.tracking.protocol import Trackers, params_of


class ScoreParams(Section):
    tau: Fraction


class RunsParams(Section):
    min_frames: PositiveInt


class ControlParams(Section):
    high_score: Fraction


class AblationParams(Section):
    base: difficulty.Snapshots
    values: dict[difficulty.Axis, list[int]]


SECTIONS: dict[str, Any] = {
    **dict.fromkeys(("phantoms", "downloads", "scales", "baselines", "plugins", "submissions", "detectors"), Names),
    "ablations": list[difficulty.Axis],
    "trackers": Trackers,
    "seeds": difficulty.Seeds,
    "variables": list[str],
    "show_real_frames": bool,
    "run": RunParams,
    "data": DataParams,
    "phantom": PhantomParams,
    "download": dict[str, DownloadParams],
    "grades": dict[str, Grades],
    "split": SplitParams,
    "frames": difficulty.FramesParams,
    "backbone": difficulty.BackboneParams,
    "model": difficulty.ModelParams,
    "sca_blocks": dict[str, PositiveInt],
    "transformer": difficulty.TransformerParams,
    "train": difficulty.TrainParams,
    "evidence": difficulty.EvidenceParams,
    "baseline": dict[str, difficulty.BaselineParams],
    "plugin": dict[str, difficulty.PluginParams],
    "score": ScoreParams,
    "ablation": AblationParams,
    "tools": Tools,
    "holdout": HoldoutParams,
    "detector": dict[str, DetectorParams],
    "detect": DetectParams,
    "runs": RunsParams,
    "tracker": dict,
    "motion": MotionParams,
}
# Each name in a list needs its entry in these sections.
ENTRIES = {
    "downloads": ["download"],
    "scales": ["grades", "sca_blocks"],
    "ablations": ["ablation.values"],
    "baselines": ["baseline"],
    "plugins": ["plugin"],
    "detectors": ["detector"],
    "trackers": ["tracker"],
}


def check_params(params: Params, problems: Problems) -> dict[str, Any]:
    """Returns the sections that are valid."""
    valid = {}
    for key in params.values:
        if key not in SECTIONS:
            problems.add(f"{params.path}: unknown key {key} ({suggest(str(key), SECTIONS)})")
    for key, kind in SECTIONS.items():
        if key != "download" or key in params.values:
            with problems.gather():
                valid[key] = params.read(key, kind)
    for names, sections in ENTRIES.items():
        for key in (f"{section}.{name}" for name in valid.get(names, []) for section in sections):
            with problems.gather():
                params.read(key, Any)
    for name in valid.get("tracker", []):
        with problems.gather():
            params.read(f"tracker.{name}", ControlParams if name == CONTROL else params_of(name))
    if ablation := valid.get("ablation"):
        for axis, values in ablation.values.items():
            with problems.gather():
                difficulty.ablation_cells(ablation.base, axis, values)
    return valid


def check_study(workspace: Workspace) -> list[str]:
    """Raises with every problem found, or returns what the study holds."""
    if workspace.root is None:
        raise UserError("this folder is not a study; name one, or make one with `lapbench init`")
    problems, notes = Problems(), []
    valid = check_params(workspace.params, problems)
    if {"data", "scales", "grades", "detectors", "tools"} <= set(valid):
        with problems.gather():
            folder = data_folder(workspace.root, workspace.params)
            if not folder.exists() and (valid.get("phantoms") or valid.get("downloads")):
                notes.append("There is no data to check yet: `dvc repro` will simulate or fetch it.")
            else:
                notes = _check_data(folder, valid, problems)
    problems.raise_any()
    return notes


def _check_data(folder: Path, valid: dict[str, Any], problems: Problems) -> list[str]:
    scales = [scale for scale in valid["scales"] if scale in valid["grades"]]
    tools = valid["tools"] if valid["detectors"] else None
    found = take_inventory(folder, valid["data"], grades_in_use(scales, valid["grades"]), tools)
    if {"split", "variables"} <= set(valid):
        for scale, ratings in found.ratings.groupby("scale"):
            with problems.gather():
                cases = graded_cases(found, folder, valid["variables"], valid["split"].group_by)
                stratified_split(vote(ratings).merge(cases[["case", "key", "group"]]), valid["split"], scale, {})
    if tools and "holdout" in valid:
        with problems.gather():
            holdout_split(sorted(set(found.boxes["case"])), valid["holdout"])
    kind = "synthetic " if found.catalog.synthetic else ""
    graded, boxed = found.ratings["case"].nunique(), found.boxes["case"].nunique()
    return [f"{len(found.catalog.cases)} {kind}recordings: {graded} with grades, {boxed} with boxes.", *found.notes]
