"""Grades: scoring anyone's, following an operation, and making the activity that graders can take."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lapbench.api.arguments import File, open_workspace, optional_path, read_tracks
from lapbench.core.errors import UserError


def score_grades(
    predictions: File,
    *,
    study: File | None = None,
    tau: float | None = None,
    against: File | None = None,
    report: File | None = None,
) -> dict[str, Any]:
    """Scores with intervals, as means over repeats and seeds. A file with several scales gives them by scale.

    `against` is a second file, to give paired differences from. `report` is a page to write.
    """
    from lapbench.core.outputs import check_output_file, output_file
    from lapbench.core.params import Fraction
    from lapbench.difficulty.scoring import score_file

    if report is not None:
        check_output_file(Path(report), [Path(file) for file in (predictions, against) if file])
    workspace = open_workspace(study)
    tau = workspace.params.read("score.tau", Fraction) if tau is None else tau
    if not 0 <= tau <= 1:
        raise UserError(f"tau must lie between 0 and 1, not {tau}")
    scores = score_file(Path(predictions), optional_path(against), workspace.reference() if study else None, tau)
    if report is not None:
        from lapbench.report.grades import file_section
        from lapbench.report.page import write_page

        synthetic = bool(study) and workspace.synthetic
        sections = [file_section(scale, each, synthetic) for scale, each in scores.items()]
        with output_file(Path(report)) as partial:
            write_page(partial, "lapbench scores", [], sections, synthetic)
    return scores if len(scores) > 1 else next(iter(scores.values()))


def watch(
    source: File,
    *,
    study: File | None = None,
    case: str | None = None,
    cases: File | None = None,
    intervals: File | None = None,
    activity: File | None = None,
    page: File | None = None,
    patience_s: float = 120,
) -> Iterator[dict[str, Any]]:
    """Follows a growing file or a stream, and yields each scale's answer as each window ends.

    An answer has `case, scale, window, time_s, grade, moments_s, synthetic` and `p_GRADE`, as `grades.csv` has. It
    ends after the last window, or when nothing has come for `patience_s`. `page` is an HTML file to keep up to date.
    """
    from lapbench.analysis.watching import Watch
    from lapbench.core.outputs import check_output_file

    if not patience_s > 0:
        raise UserError(f"patience must be above 0 seconds, not {patience_s}")
    if page is not None:
        check_output_file(Path(page), [Path(file) for file in (source, cases, intervals, activity) if file])
    workspace = open_workspace(study)
    tables = (optional_path(cases), optional_path(intervals), optional_path(activity))
    return Watch.of(workspace, str(source), case, *tables, patience_s).lines(workspace.run, optional_path(page))


def activity(tracks: File, out: File, *, study: File | None = None) -> list[Path]:
    """Writes `CASE.csv` under `out`, with the tools in view and the tips' speed in each second, and returns the paths.

    `tracks` is a box table, or a folder that `analyze` wrote.
    """
    import pandas as pd

    from lapbench.core.files import write_text
    from lapbench.core.outputs import HIDDEN, output_folder
    from lapbench.data.activity import activity_of_tracks
    from lapbench.data.tables import to_csv

    files = sorted(Path(tracks).rglob("tracks.csv")) if Path(tracks).is_dir() else [Path(tracks)]
    files = [file for file in files if not Path(tracks).is_dir() or HIDDEN not in file.parts]
    if not files:
        raise UserError(f"{tracks}: holds no tracks.csv; `lapbench analyze` writes one for each case")
    table = pd.concat(map(read_tracks, files), ignore_index=True)
    tools = sorted({*open_workspace(study).params.read("tools", list[str]), *table["tool"].dropna()})
    names = {case: f"{case}.csv" for case in table["case"].unique()}
    for case, name in names.items():
        if Path(name).name != name:
            raise UserError(f"{tracks}: the case {case} cannot be the name of a file")
    with output_folder(Path(out), "activity", list(names), names=list(names.values())) as staging:
        for case, rows in table.groupby("case"):
            write_text(staging / names[case], to_csv(activity_of_tracks(rows, tools).round(4)))
    return [Path(out, name) for name in names.values()]
