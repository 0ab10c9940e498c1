"""Validates a study's params and data before anything costly runs."""

from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from lapbench.analysis.doubts import ReviewParams
from lapbench.core.errors import Problems, UserError
from lapbench.core.files import Cache
from lapbench.core.params import Names, Params, RunParams, Section
from lapbench.core.progress import say
from lapbench.data.boxes import Tools
from lapbench.data.download import Download
from lapbench.data.grades import Grades, grades_in_use
from lapbench.data.holdout import HoldoutParams, Holdouts, case_parts
from lapbench.data.inventory import DataParams, Wanted, take_inventory
from lapbench.data.records import RecordsWanted
from lapbench.data.register import Register
from lapbench.data.splits import SplitParams
from lapbench.data.summary import describe_cases, describe_counts
from lapbench.detection.settings import DetectParams
from lapbench.detection.settings import params_of as detector_params
from lapbench.difficulty import settings as difficulty
from lapbench.motion.settings import MotionParams
from lapbench.phantom.operation import PhantomParams
from lapbench.report.trust import TrustParams
from lapbench.scene.status import StatusParams
from lapbench.study.graded_cases import try_splits
from lapbench.study.keys import unknown_keys
from lapbench.study.register_files import register_files
from lapbench.study.stage import cache_folder, data_folder
from lapbench.study.workspace import Workspace
from lapbench.tracking.benchmark import candidates
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.protocol import TrackingParams
from lapbench.tracking.registry import read_settings


class RunsParams(Section):
    min_frames: PositiveInt | None


SECTIONS: dict[str, Any] = {
    **dict.fromkeys(
        ("phantoms", "downloads", "scales", "baselines", "plugins", "submissions", "detectors", "track_files"), Names
    ),
    "format": int,
    "ablations": list[difficulty.Axis],
    "trackers": Names,
    "seeds": difficulty.Seeds,
    "variables": list[str],
    "show_real_frames": bool,
    "run": RunParams,
    "data": DataParams,
    "phantom": PhantomParams,
    "download": dict[str, Download],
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
    **difficulty.SECTIONS,
    "tools": Tools,
    "holdout": HoldoutParams,
    "holdouts": Holdouts,
    "detector": dict,
    "detect": DetectParams,
    "runs": RunsParams,
    "tracker": dict,
    "tuning": dict[str, dict[str, list[Any]]],
    "tracking": TrackingParams,
    "motion": MotionParams,
    "status": StatusParams,
    "follow": FollowParams,
    "trust": TrustParams,
    "review": ReviewParams,
}
# Each name in a list needs its entry in these sections.
ENTRIES = {
    "downloads": ["download"],
    "scales": ["sca_blocks"],
    "ablations": ["ablation.values"],
    "baselines": ["baseline"],
    "plugins": ["plugin"],
    "detectors": ["detector"],
    "trackers": ["tracker", "tuning"],
}


def check_params(params: Params, problems: Problems) -> dict[str, Any]:
    """Returns the sections that are valid."""
    valid = {}
    problems.messages += unknown_keys(params, SECTIONS)
    for key, kind in SECTIONS.items():
        if key != "download" or key in params.values:
            with problems.gather():
                valid[key] = params.read(key, kind)
    _check_entries(params, valid, problems)
    if "operation" not in valid.get("holdouts", ["operation"]):
        problems.add(f"{params.path}: holdouts must hold operation, on which the trackers and APMs rest")
    if "ablation" in valid:
        for axis, values in valid["ablation"].values.items():
            with problems.gather():
                difficulty.ablation_cells(valid["ablation"].base, axis, values)
    return valid


def _check_entries(params: Params, valid: dict[str, Any], problems: Problems) -> None:
    """The settings of each scale, tracker, detector and so on."""
    needed = [
        f"{section}.{name}"
        for names, sections in ENTRIES.items()
        for name in valid.get(names, [])
        for section in sections
    ]
    outcomes = params.values.get("outcomes") or ()
    needed += [f"grades.{scale}" for scale in valid.get("scales", []) if scale not in outcomes]
    for key in needed:
        with problems.gather():
            params.read(key, Any)
    for name in valid.get("tracker", []):
        with problems.gather():
            candidates(name, read_settings(params, name), valid.get("tuning", {}).get(name, {}))
    for name in valid.get("detector", []):
        with problems.gather():
            params.read(f"detector.{name}", detector_params(name))


def check_study(workspace: Workspace) -> list[str]:
    """Raises with every problem found, or returns what the study holds."""
    if workspace.root is None:
        raise UserError("this folder is not a study; name one, or make one with `lapbench init`")
    problems = Problems()
    notes = []
    valid = check_params(workspace.params, problems)
    if {"data", "scales", "grades", "detectors", "tools"} <= set(valid):
        with problems.gather():
            folder = data_folder(workspace.root, workspace.params)
            if not folder.exists() and (valid.get("phantoms") or valid.get("downloads")):
                notes.append("There is no data to check yet: `dvc repro` will simulate or fetch it.")
            else:
                notes = _check_data(workspace.root, folder, valid, problems)
    if valid.get("scales") == [] and valid.get("detectors") == []:
        problems.add(
            f"{workspace.params.path}: scales and detectors are both empty, so the study would run nothing. Add grades "
            "or boxes to the data folder and list a scale or a detector. `lapbench analyze` needs no study of its own"
        )
    if problems.messages:
        say("\n".join(notes))
    problems.raise_any()
    return notes


def _wanted(valid: dict[str, Any]) -> Wanted:
    """The labels that the study uses, as far as its valid sections say."""
    split = valid.get("split")
    records = RecordsWanted()
    if {"inputs", "activity", "outcomes"} <= set(valid):
        lists = split.lists if split else None
        records = RecordsWanted(valid["scales"], valid["inputs"], valid["activity"], valid["outcomes"], lists)
    rated = [scale for scale in valid["scales"] if scale in valid["grades"] and scale not in records.outcomes]
    return Wanted(
        grades=grades_in_use(rated, valid["grades"]),
        tools=valid["tools"] if valid["detectors"] else None,
        variables=valid.get("variables", []),
        group_by=split.group_by if split else None,
        records=records,
    )


def _check_data(root: Path, folder: Path, valid: dict[str, Any], problems: Problems) -> list[str]:
    cache = Cache(cache_folder(root), "check")
    register = Register.load(*register_files(root, folder))
    found = take_inventory(folder, valid["data"], _wanted(valid), cache, problems, register)
    notes = [describe_counts(found.catalog, found.ratings, found.boxes), *found.notes]
    if "split" in valid and "frames" in valid:
        notes += try_splits(root, found, valid["split"], valid["frames"], problems)
    if found.labelled.cases and "holdout" in valid:
        for kind in valid.get("holdouts", []):
            if kind != "frame":
                with problems.gather():
                    case_parts(found.boxes, found.labelled, valid["holdout"], kind)
    return [*notes, *describe_cases(found.catalog), *found.account.lines]
