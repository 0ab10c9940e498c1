"""Answers while an operation goes on, through the code that `analyze` grades with."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lapbench.analysis.grading import Grading, answer_row
from lapbench.analysis.store import provenance_of
from lapbench.core.errors import UserError
from lapbench.core.outputs import output_file
from lapbench.core.params import RunParams
from lapbench.core.progress import say
from lapbench.data.activity import TABLE_SUFFIXES, Activity, read_activity
from lapbench.data.context import Context
from lapbench.data.footage import context_of_live
from lapbench.difficulty.clips import samples
from lapbench.difficulty.inference import Answer, Operation
from lapbench.report.grades import watch_page
from lapbench.report.provenance import Provenance
from lapbench.study.workspace import Workspace
from lapbench.video.frames import Frame
from lapbench.video.live import LiveVideo
from lapbench.video.recordings import Recording

POLL_S = 0.2


@dataclass(frozen=True)
class GrowingActivity:
    """A table of activity that another program is still writing."""

    path: Path
    patience_s: float

    def _read(self, data: bytes) -> Activity | None:
        whole_lines = data[: data.rfind(b"\n") + 1]
        if whole_lines.count(b"\n") < 3:
            return None
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, self.path.name)
            copy.write_bytes(whole_lines)
            try:
                return replace(read_activity(copy), path=self.path)
            except UserError as error:
                raise UserError(str(error).replace(str(copy), str(self.path))) from None

    def reaching(self, time_s: float) -> Activity | None:
        """The table once it covers the time up to `time_s`, or None if it stops growing before that."""
        size = None
        deadline = time.monotonic() + self.patience_s
        while time.monotonic() < deadline:
            data = self.path.read_bytes() if self.path.exists() else b""
            if len(data) != size:
                size = len(data)
                deadline = time.monotonic() + self.patience_s
                activity = self._read(data)
                if activity and activity.duration_s + 1e-6 >= time_s:
                    return activity
            time.sleep(POLL_S)
        if not size:
            raise UserError(f"{self.path}: no activity came")
        return None


@dataclass(frozen=True)
class Watch:
    """One operation that is followed. It has a video, activity or both, as the models need."""

    grading: Grading
    case: str
    context: Context
    video: LiveVideo | None
    activity: GrowingActivity | None
    provenance: Provenance

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        source: str,
        case: str | None,
        cases: Path | None,
        intervals: Path | None,
        activity: Path | None,
        patience_s: float,
    ) -> "Watch":
        """`case` names the operation in the tables. By default it is the file's name, or `stream`."""
        grading = Grading.of(workspace)
        video = LiveVideo(source, patience_s)
        case = case or ("stream" if video.is_stream else Path(source).stem)
        context = context_of_live(None if video.is_stream else Path(source), case, cases, intervals, grading.variables)
        if not grading.takes_frames and Path(source).suffix.lower() in TABLE_SUFFIXES:
            activity = activity or Path(source)
        if grading.takes_activity and activity is None:
            raise UserError("the study's model takes activity; give the table that is being written as --activity FILE")
        growing = GrowingActivity(activity, patience_s) if activity and grading.takes_activity else None
        # The source is not named: a stream's address may hold a password.
        provenance = replace(provenance_of(workspace, models=grading.checkpoints.values()), data=[f"{case}, live"])
        watch = cls(grading, case, context, video if grading.takes_frames else None, growing, provenance)
        # Whether a video is the phantom's shows only once it has begun.
        watch._refuse_obstacle(synthetic=True)
        return watch

    def _refuse_obstacle(self, synthetic: bool) -> None:
        obstacle = self.grading.obstacle(synthetic, self.context)
        if obstacle:
            raise UserError(obstacle)

    def _frames(self, video: LiveVideo, timing: Recording) -> Iterator[Frame]:
        for frame in video.frames():
            if frame.index == 0:
                self._refuse_obstacle(video.synthetic)
            if timing.counts(frame):
                yield frame

    def _window_ends(self, operation: Operation, timing: Recording) -> Iterator[tuple[int, float]]:
        """Yields each window's number, and where window 1 began, once its frames have been added."""
        params = operation.frames
        if self.video is None:
            yield from ((window, timing.start_s) for window in range(1, params.w_max + 1))
            return
        start_s = timing.start_s if self.context.start_given(self.case) else None
        for sample in samples(self._frames(self.video, timing), params, start_s, self.grading.status):
            operation.add(sample.image)
            if operation.count % params.per_window == 0:
                yield operation.count // params.per_window, sample.start_s

    def answers(self, run: RunParams) -> Iterator[list[Answer]]:
        """Each window's answers, one for each scale, until the last window or the end of the source."""
        operation = self.grading.begin(self.case, self.context, run)
        operation.warm_up()
        say("Watching.")
        timing = self.context.cut(self.case, Recording(Path(self.case)))
        for window, start_s in self._window_ends(operation, timing):
            activity = None
            if self.activity:
                activity = self.activity.reaching(int(start_s) + window * operation.frames.window_s)
                if activity is None:
                    return
            answers = operation.answers(window, start_s, activity, timing.excluded_s)
            yield [answer for answer in answers if answer.window == window]

    def _show(self, page: Path | None, lines: list[dict[str, Any]], going_on: bool) -> None:
        if page:
            outcomes = {scale: chosen.outcome for scale, chosen in self.grading.chosen.items()}
            with output_file(page) as partial:
                partial.write_text(watch_page(lines, outcomes, going_on, self.provenance), encoding="utf-8")

    def lines(self, run: RunParams, page: Path | None) -> Iterator[dict[str, Any]]:
        """Each answer as plain values. The `page` is written anew after each window."""
        given: list[dict[str, Any]] = []
        self._show(page, given, going_on=True)
        try:
            for answers in self.answers(run):
                about = {"case": self.case, "synthetic": bool(self.video and self.video.synthetic)}
                lines = [about | answer_row(answer) for answer in answers]
                given += lines
                self._show(page, given, going_on=True)
                yield from lines
            if not given:
                say("It ended before the end of the first window.")
        finally:
            self._show(page, given, going_on=False)
