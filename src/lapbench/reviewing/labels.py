"""Turns a review's marks into a data folder, from which the usual stages train a detector."""

from pathlib import Path

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.files import write_text
from lapbench.core.outputs import check_output_file, output_file
from lapbench.core.progress import progress, say
from lapbench.data.boxes import present, write_boxes
from lapbench.data.tables import to_csv
from lapbench.report.text import counted
from lapbench.reviewing.folder import cases_in
from lapbench.reviewing.marks import FILE, labels_of, marks_in
from lapbench.video.excerpts import Excerpts
from lapbench.video.recordings import Recording

# Training, validation and test each need an operation of their own.
FEWEST_CASES = 3


def _links(case: str, recording: Recording) -> dict[Path, Path]:
    """Each of the recording's files, by the name under which a data folder knows it as this case's."""
    if recording.stills:
        return {Path("videos", f"{case}_{number:06d}{path.suffix}"): path for number, path in recording.stills.items()}
    if recording.later_parts:
        return {Path("videos", f"{case}_part{at}{path.suffix}"): path for at, path in enumerate(recording.files, 1)}
    return {Path("videos", f"{case}{recording.path.suffix}"): recording.path}


def _excluded(recordings: dict[str, Recording]) -> pd.DataFrame:
    """As an intervals table, so that what was excluded from a video stays so behind the link to it."""
    return pd.DataFrame(
        {"case": case, "start_s": start_s, "end_s": end_s, "kind": "excluded"}
        for case, recording in recordings.items()
        for start_s, end_s in [(0.0, recording.start_s), *recording.excluded_s]
        if end_s > start_s
    )


def write_labels(folder: Path, out: Path, video: Path | None) -> pd.DataFrame:
    """Writes `boxes.csv`, with links to the videos beside it, and returns that table. No footage is copied."""
    cases = {case.name: case for case in cases_in(folder, video)}
    marks = marks_in(folder).read()
    if not any(mark.tool for mark in marks):
        raise UserError(f"{folder}: has no marked instrument; mark some in `lapbench review`")
    marked = sorted({mark.case for mark in marks})
    strangers = [name for name in marked if name not in cases]
    if strangers:
        raise UserError(f"{folder / FILE}: names {some(strangers)}, but the cases are {some(cases)}")
    recordings = {name: cases[name].recording() for name in marked}
    links = {out / link: file.resolve() for name in marked for link, file in _links(name, recordings[name]).items()}
    for link, file in links.items():
        if not link.resolve().is_relative_to(out.resolve()) and not link.is_symlink():
            raise UserError(f"{link}: the case's name cannot be a file's name")
        if (link.exists() or link.is_symlink()) and link.resolve() != file:
            raise UserError(f"{link}: already exists, and is not this case's video. Write somewhere else")

    # Each table has a receipt of its own: those of an output folder would tell `check` that they are not data.
    excluded = _excluded(recordings)
    for name in ("boxes.csv", "intervals.csv") if len(excluded) else ("boxes.csv",):
        check_output_file(out / name)

    labels = pd.concat(
        labels_of(cases[name], Excerpts(recordings[name]), [mark for mark in marks if mark.case == name])
        for name in progress(marked, "Following the marks", len(marked))
    )
    if len(excluded):
        with output_file(out / "intervals.csv") as partial:
            write_text(partial, to_csv(excluded))
    with output_file(out / "boxes.csv") as partial:
        write_boxes(partial, labels)
    for link, file in links.items():
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)

    marked_frames = len({(mark.case, mark.frame) for mark in marks})
    labelled_frames = len(labels.drop_duplicates(["case", "frame"]))
    say(f"{counted(marked_frames, 'marked frame')} gave {counted(labelled_frames, 'labelled frame')}.")
    if len(marked) < FEWEST_CASES:
        say(f"Mark {FEWEST_CASES} videos or more before you train: training, validation and test each need one.")
    tools = ", ".join(sorted(present(labels)["tool"].unique()))
    say(f"To train: `lapbench init STUDY --data {out}`, set `tools: [{tools}]` in its params.yaml, and `dvc repro`.")
    return labels
