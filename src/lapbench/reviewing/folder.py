"""The cases of a folder that `analyze`, `apm` or `export` wrote."""

from dataclasses import dataclass, replace
from pathlib import Path

from lapbench.analysis.doubts import ReviewParams
from lapbench.analysis.export import EXPORT, Export
from lapbench.analysis.pages import COHORT, Cohort
from lapbench.analysis.store import MOTION, Footage, MotionRecord
from lapbench.core.errors import UserError, some
from lapbench.report.trust import TrustParams
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording

# The rate that the numbers of stills count in, for a case that was analysed with no footage.
STILLS_FPS = 25


@dataclass(frozen=True)
class FolderCase:
    """One case. An exported one has footage to mark, and no tracks."""

    footage: Footage
    params: ReviewParams
    results: Path | None = None
    """Its own folder, if its motion was measured."""
    trust: TrustParams | None = None
    distrust: str | None = None
    """Why it could not be trusted before any correction."""

    @property
    def name(self) -> str:
        return self.footage.case

    def recording(self) -> Recording:
        """Its footage, which must still be there."""
        recording = self.footage.recording
        if recording is None or not all(path.is_file() for path in recording.files):
            where = f"is no longer at {recording.path}" if recording else "was not part of the analysis"
            raise UserError(f"the video of {self.name} {where}; give --video PATH")
        return recording


def _with_videos(cases: dict[str, FolderCase], video: Path) -> dict[str, FolderCase]:
    rates = [case.footage.recording.stills_fps for case in cases.values() if case.footage.recording]
    found = find_recordings([video], max(rates, default=0) or STILLS_FPS, list(cases))
    if len(found) == len(cases) == 1:
        found = dict(zip(cases, found.values(), strict=True))
    if not found.keys() & cases.keys():
        raise UserError(f"{video}: holds no footage of {some(cases)}")
    moved = {}
    for name in found.keys() & cases.keys():
        before = cases[name].footage.recording or found[name]
        recording = replace(found[name], start_s=before.start_s, excluded_s=before.excluded_s)
        moved[name] = replace(cases[name], footage=cases[name].footage.model_copy(update={"recording": recording}))
    return cases | moved


def cases_in(out: Path, video: Path | None = None) -> list[FolderCase]:
    """`video` is a video or a folder of footage, in place of those that the folder was made from."""
    cases = {}
    if (out / EXPORT).is_file():
        export = Export.load(out / EXPORT)
        cases = {footage.case: FolderCase(footage, export.review) for footage in export.cases}
    if (out / COHORT).is_file():
        cohort = Cohort.load(out / COHORT)
        for name, folder in cohort.folders.items():
            if (out / folder / MOTION).is_file():
                record = MotionRecord.load(out / folder / MOTION)
                distrust = record.view.summary(name, cohort.trust, 0).distrust
                cases[name] = FolderCase(record.footage, cohort.review, out / folder, cohort.trust, distrust)
    if not cases:
        raise UserError(
            f"{out}: holds nothing to review; give the --out folder of `lapbench analyze`, `apm` or `export` "
            "of this version"
        )
    return list((_with_videos(cases, video) if video else cases).values())
