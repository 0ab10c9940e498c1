"""Scoring anyone's grades."""

from pathlib import Path
from typing import Any

from lapbench.api.arguments import File, check_out, open_workspace, optional_path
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
    from lapbench.core.params import Fraction
    from lapbench.difficulty.scoring import score_file

    check_out(report, predictions, against)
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
        write_page(Path(report), "lapbench scores", [], sections, synthetic)
    return scores if len(scores) > 1 else next(iter(scores.values()))
