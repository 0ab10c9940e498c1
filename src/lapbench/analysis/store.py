"""What is kept of each case, so that its pages can be written, and its tracks corrected, without its video.

It lies in `.data/` in the case's folder, as JSON and Parquet.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from lapbench.analysis.doubts import ReviewParams
from lapbench.analysis.views import OVERLAY, MotionView, motion_view
from lapbench.core.errors import UserError
from lapbench.core.files import atomic, write_json, write_text
from lapbench.core.params import Params
from lapbench.data.boxes import Tools
from lapbench.data.tables import to_csv
from lapbench.motion.apm import Measured, measure
from lapbench.motion.settings import MotionParams
from lapbench.report.page import ReportSection
from lapbench.report.provenance import Provenance, commit_of, flat_settings, running_code, with_hash
from lapbench.study.template import TEMPLATE
from lapbench.tracking.follow_settings import AlignParams
from lapbench.video.recordings import Recording

if TYPE_CHECKING:
    from lapbench.analysis.grading import CaseGrades
    from lapbench.motion.scene import Scene
    from lapbench.study.workspace import Workspace

MOTION = ".data/motion.json"
GRADES = ".data/grades.json"
TRACKS = ".data/tracks.parquet"
SCENE = ".data/scene.parquet"
# Outside a study, only these sections of the packaged params have a part in the results.
PACKAGED_SETTINGS = ("status", "follow", "motion", "trust", "review")
# `run` changes no result, and `holdout` may name cases.
UNSTATED_SETTINGS = ("run", "holdout")


class Record(BaseModel):
    """A JSON file of lapbench's own."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        ser_json_inf_nan="constants",
    )

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise UserError(f"{path}: is damaged, or from another version of lapbench; analyze again") from None


class Footage(Record):
    """Where a case's video is, and what may be marked in it."""

    case: str
    recording: Recording | None
    synthetic: bool
    tools: list[str]
    align: AlignParams
    """How a mark is followed."""
    suggested_s: list[float] = []
    """Times that are spread over the video, for marking instruments at."""

    @field_validator("align", mode="before")
    @classmethod
    def _with_newer_settings(cls, stored: object) -> object:
        """A setting that is newer than the folder takes its default, so that the folder's marks still open."""
        if isinstance(stored, dict) and not stored.keys() >= AlignParams.model_fields.keys():
            return Params.load(TEMPLATE / "params.yaml").read("follow.align", AlignParams).model_dump() | stored
        return stored

    @classmethod
    def of(cls, case: str, recording: Recording | None, synthetic: bool, params: Params) -> Self:
        """With paths that hold from any working folder."""
        if recording is not None:
            recording = replace(
                recording,
                path=recording.path.absolute(),
                later_parts=tuple(path.absolute() for path in recording.later_parts),
                stills={number: path.absolute() for number, path in recording.stills.items()},
            )
        tools = params.read("tools", Tools)
        align = params.read("follow.align", AlignParams)
        return cls(case=case, recording=recording, synthetic=synthetic, tools=tools, align=align)


class MotionRecord(Record):
    """A case's motion as the analysis measured it, and what it takes to measure it again."""

    footage: Footage
    provenance: Provenance
    params: MotionParams
    phases: dict[int, str] | None
    """The phase that starts at each frame number."""
    left_out_s: list[tuple[float, float]]
    has_scene: bool
    has_overlay: bool
    view: MotionView


class GradesRecord(Record):
    """A case's grades, as its page and the cohort's show them."""

    synthetic: bool
    provenance: Provenance
    sections: list[ReportSection]
    last_answers: list[dict[str, Any]]


def provenance_of(
    workspace: "Workspace",
    *,
    models: Iterable[Path] = (),
    data: Iterable[Path] = (),
    settings: Mapping[str, object] | None = None,
) -> Provenance:
    """What a command works with. `settings` holds further sections of params, as records or as plain values."""
    commit = workspace.root and commit_of(workspace.root)
    values = {
        key: value
        for key, value in workspace.params.values.items()
        if (key not in UNSTATED_SETTINGS if workspace.root else key in PACKAGED_SETTINGS)
    }
    for key, value in (settings or {}).items():
        values[key] = value.model_dump(mode="json") if isinstance(value, BaseModel) else value
    files = list(data)
    more = f" and {len(files) - 1} more files" if len(files) > 1 else ""
    return Provenance(
        code=[running_code(), *([f"study at commit {commit}"] if commit else [])],
        data=[f"{files[0].name}{more} ({sum(path.stat().st_size for path in files):,} bytes)"] if files else [],
        models=[
            with_hash("/".join(path.parts[-2:]) if "models" in path.parts else path.name, [path]) for path in models
        ],
        settings=flat_settings(values),
    )


def _left_out_s(frames: pd.DataFrame) -> list[tuple[float, float]]:
    """Half-open intervals that hold exactly the frames which are not the surgeon's own."""
    spell = (frames["own"] != frames["own"].shift()).cumsum()
    times_s = frames["time_s"][~frames["own"]].groupby(spell)
    return list(zip(times_s.min(), times_s.max() + 1e-6, strict=True))


def write_motion(
    folder: Path,
    case: str,
    tracks: pd.DataFrame,
    measured: Measured,
    recording: Recording | None,
    synthetic: bool,
    workspace: "Workspace",
    provenance: Provenance,
    overlay: bool = False,
) -> None:
    """Writes `apm.json`, the overlay if it is asked for, and all that the pages and a review need."""
    frames = measured.frames
    apms = measured.apms | {"synthetic": synthetic}
    write_json(folder / "apm.json", {case: apms})
    has_overlay = overlay and recording is not None
    if recording is not None and has_overlay:
        from lapbench.report.overlay import write_overlay

        pictures = recording.frames_at(frames["frame"])
        write_overlay(folder / OVERLAY, pictures, tracks, frames, "synthetic" if synthetic else "")
    with atomic(folder / TRACKS) as partial:
        tracks.to_parquet(partial, index=False)
    scene = measured.scene
    if scene is not None:
        scene.save(folder / SCENE)
    starts = frames[frames["phase"].notna() & (frames["phase"] != frames["phase"].shift())]
    review = workspace.params.read("review", ReviewParams)
    MotionRecord(
        footage=Footage.of(case, recording, synthetic, workspace.params),
        provenance=provenance,
        params=workspace.params.read("motion", MotionParams),
        phases=dict(zip(starts["frame"], starts["phase"], strict=True)) or None,
        left_out_s=_left_out_s(frames),
        has_scene=scene is not None,
        has_overlay=has_overlay,
        view=motion_view(tracks, replace(measured, apms=apms), review, has_overlay),
    ).save(folder / MOTION)


def write_grades(folder: Path, case: str, grades: "CaseGrades", synthetic: bool, provenance: Provenance) -> None:
    """Writes `grades.csv`, and what the pages show of it."""
    assert grades.table is not None, f"{case} was not graded"
    write_text(folder / "grades.csv", to_csv(grades.table))
    record = GradesRecord(
        synthetic=synthetic, provenance=provenance, sections=grades.sections, last_answers=grades.last_answers
    )
    record.save(folder / GRADES)


@dataclass(frozen=True)
class StoredMotion:
    """A case's tracks and scene, read back."""

    record: MotionRecord
    tracks: pd.DataFrame
    scene: "Scene | None"

    @classmethod
    def load(cls, folder: Path, record: MotionRecord) -> "StoredMotion":
        from lapbench.motion.scene import Scene

        scene = Scene.load(folder / SCENE) if record.has_scene else None
        return cls(record, pd.read_parquet(folder / TRACKS), scene)

    def measure(self, tracks: pd.DataFrame, excluded_s: list[tuple[float, float]], *, by_phase: bool) -> Measured:
        """Measures corrected tracks as the analysis measured the stored ones, with more time left out."""
        record = self.record
        phases = pd.Series(record.phases) if record.phases and by_phase else None
        measured = measure(tracks, record.params, self.scene, phases, [*record.left_out_s, *excluded_s])
        about = {key: value for key, value in record.view.apms.items() if key in ("tracker", "engine", "synthetic")}
        return replace(measured, apms=measured.apms | about)
