"""One case from its footage to its result files, and the keys that tell whether earlier files still hold."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lapbench.analysis.grading import Grading
from lapbench.analysis.instruments import FollowSettings, follow_video
from lapbench.analysis.store import provenance_of, write_grades, write_motion
from lapbench.core.errors import UserError
from lapbench.core.files import Cache, digest, digest_files, read_text, write_text
from lapbench.core.params import RunParams
from lapbench.data.boxes import write_boxes
from lapbench.data.context import Context
from lapbench.detection.detector import load_detector
from lapbench.detection.settings import DetectParams
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.nets.sources import relative_to
from lapbench.study import paths
from lapbench.study.versions import running_code_digest
from lapbench.study.workspace import TRAIN_A_DETECTOR, Workspace
from lapbench.video.recordings import Recording

# A case's results come in three parts, which are replaced apart. `apm --out` replaces the motion and not the tracks.
TRACKS = "tracks"
MOTION = "motion"
GRADES = "grades"
FILES = {TRACKS: ["tracks.csv"], MOTION: ["apm.json"], GRADES: ["grades.csv"]}
# These sections of params play no part in a case's motion. Any other might, so a new one is safe by default.
NOT_OF_MOTION = {
    *("run", "trust", "phantoms", "phantom", "scales", "grades", "seeds", "variables", "split", "frames", "backbone"),
    *("model", "sca_blocks", "transformer", "train", "evidence", "score", "ablations", "ablation", "baselines"),
    *("baseline", "plugins", "plugin", "submissions", "outcomes", "inputs", "activity", "pooled", "regression"),
}


@dataclass(frozen=True)
class Case:
    """An operation's footage, cut to the time that counts, with what the user's tables say of it."""

    name: str
    folder: str
    """The name of its folder among the results."""
    recording: Recording
    context: Context
    phases: pd.Series | None


@dataclass
class CaseAnalysis:
    """The models and settings that every case is analysed with."""

    workspace: Workspace
    weights: Path | None
    tracker: str | None
    detect: DetectParams
    overlay: bool
    grading: Grading = field(init=False)

    def __post_init__(self) -> None:
        """Whatever is wrong with the models or the settings is said once, before any video is read."""
        workspace = self.workspace
        if workspace.root is None and self.weights is None:
            raise UserError(f"there is no model to analyze with. {TRAIN_A_DETECTOR}")
        self._motion = workspace.params.read("motion", MotionParams)
        self._follow = FollowSettings.read(workspace.params)
        self.grading = Grading.of(workspace)
        self.weights = self.weights or workspace.weights()
        self._digests = Cache(workspace.cache_folder, "footage")
        self._code = digest(running_code_digest(), workspace.run.device, workspace.run.precision)
        self._instruments = None
        if self.weights:
            load_detector(self.weights, workspace.run, workspace.cache_folder)
            self._instruments = self._instruments_digest(self.weights)

    def _instruments_digest(self, weights: Path) -> str:
        files = [weights] if weights.is_file() else sorted(weights.rglob("*"))
        root = self.workspace.root
        if root is not None:
            files += sorted([*root.glob("plugins/**/*.py"), *(root / paths.weights("tracker")).glob("*")])
        sections = {key: value for key, value in self.workspace.params.values.items() if key not in NOT_OF_MOTION}
        tracker = self.workspace.tracker_params(self.tracker)
        return digest(digest_files(filter(Path.is_file, files)), sections, tracker, self.detect, self.overlay)

    def has_quick_keys(self, case: Case) -> bool:
        """Whether `keys` can answer without reading the footage, since its files are untouched since it last did."""
        return self._digests.path(case.recording.stamp(), ".txt").exists()

    def keys(self, case: Case) -> dict[str, str]:
        """For each part, a hash of all that it is made from."""
        recording = case.recording
        content = self._digests.get(recording.stamp(), ".txt", lambda path: write_text(path, recording.digest()))
        shared = (self._code, read_text(content), recording.stills_fps, recording.start_s, recording.excluded_s)
        phases = None if case.phases is None else digest(case.phases.to_json())
        motion = digest(shared, self._instruments, phases, case.context.left_out_s(case.name))
        cases = case.context.cases
        known = cases[cases["case"] == case.name].filter(["start_s", *self.grading.variables]).to_csv(index=False)
        with relative_to(self.workspace.root):
            grades = digest(shared, self.grading.key(case.name, recording), known if self.grading.checkpoints else "")
        return {TRACKS: motion, MOTION: motion, GRADES: grades}

    def measure(self, case: Case, tracks_folder: Path, motion_folder: Path, run: RunParams) -> list[str]:
        """Writes the case's tracks and its motion into these two folders. Returns notes on what is left out."""
        if self.weights is None:
            return [f"Instrument motion is left out: the study has no detector. {TRAIN_A_DETECTOR}"]
        workspace = self.workspace
        recording = case.recording
        detector = load_detector(self.weights, run, workspace.cache_folder)
        synthetic = recording.is_synthetic()
        if detector.synthetic and not synthetic:
            why = "the detector was trained on the synthetic phantom"
            return [f"Instrument motion is left out for real video: {why}. {TRAIN_A_DETECTOR}"]
        with relative_to(workspace.root):
            tracker = workspace.tracker(self.tracker, run)
            followed = follow_video(case.name, recording, detector, self.detect, tracker, self._follow)
        tracks = followed.tracks
        measured = measure(tracks, self._motion, followed.scene, case.phases, case.context.left_out_s(case.name))
        measured.apms.update(tracker=tracker.name, engine=detector.engine(self.detect.imgsz))
        tracker_name, tracker_params = workspace.tracker_params(self.tracker)
        settings = {"detect": self.detect, f"tracker.{tracker_name}": tracker_params}
        provenance = provenance_of(workspace, models=[self.weights], data=recording.files, settings=settings)
        write_boxes(tracks_folder / "tracks.csv", tracks)
        write_motion(
            motion_folder, case.name, tracks, measured, recording, synthetic, workspace, provenance, self.overlay
        )
        return []

    def grade(self, case: Case, folder: Path, run: RunParams) -> list[str]:
        """Writes the case's grades into `folder`. Returns notes on what is left out."""
        with relative_to(self.workspace.root):
            grades = self.grading.grade(case.name, case.recording, case.context, run)
        if grades.table is not None:
            models = self.grading.checkpoints.values()
            provenance = provenance_of(self.workspace, models=models, data=case.recording.files)
            write_grades(folder, case.name, grades, case.recording.is_synthetic(), provenance)
        return grades.notes
