"""What the difficulty tables call methods, scores, scales and grades."""

from collections.abc import Mapping
from typing import Any

from lapbench.report.page import with_interval

Results = Mapping[str, Any]
"""A part of a scale's results file."""
Outcome = Mapping[str, Any] | None

METHODS = {
    "rater_vote": "Rater against the vote",
    "rater_rater": "Rater against rater",
    "random": "Random logits",
    "majority": "Control: commonest grade",
    "frequencies": "Control: grade frequencies",
    "dice": "Control: confident dice roll",
    "in_turn": "Control: each grade in turn",
    "median": "Control: always the median",
    "linear": "Control: linear, mean feature",
    "max_pool": "Control: max-pool, ordinal",
    "ridge": "Control: ridge regression",
    "baseline:videomae_s": "ViT-S, VideoMAE (GL-SCA)",
    "baseline:endovit": "EndoViT (GL-SCA)",
    "g": "SurgPrOD (G)",
    "gl": "SurgPrOD (GL)",
    "gl_sca": "SurgPrOD (GL-SCA)",
    "matched": "SurgPrOD (GL-SCA), matched",
    "evidence": "Evidence model",
    "gaussian_process": "Gaussian process",
    "oracle": "Oracle: knows the findings shown",
}
KINDS = {"baseline": "{} (GL-SCA)", "plugin": "{} (class)", "file": "{} (file, causality unchecked)"}
SCORES = {"top1": "Top-1", "f1": "F1", "qwk": "QWK", "mean_es": "meanES", "settle": "Settle", "log_loss": "Log loss"}
FORMATS = dict.fromkeys([*SCORES.values(), "ECE"], ".3f") | {"τ": "g", "Memory (MB)": ",.0f"}
DESIGNS = {"test": "single split", "cv": "cross-validation"}
SCORES_NOTE = (
    "Below each score is its 95% interval over cases. A confident wrong answer costs meanES nothing, so read it beside "
    "the controls. Settle is the share of windows from which on the grade stays right. ECE is the calibration error. "
    "Memory is the peak held by tensors in a training step."
)


def label(method: str, result: Results | None = None) -> str:
    """A method's name. With its scale's `result`, a SurgPrOD that is smaller than the paper's is called reduced."""
    kind, _, name = method.partition(":")
    text = METHODS.get(method) or KINDS.get(kind, method).format(name)
    is_reduced = result is not None and result["about"].get(method, {}).get("reduced")
    return f"{text}, reduced" if is_reduced else text


def in_order(methods: Mapping[str, object]) -> list[str]:
    """lapbench's own methods in the tables' order, and then the others."""
    return [*(method for method in METHODS if method in methods), *(each for each in methods if each not in METHODS)]


def scale_title(scale: str) -> str:
    """`blood_loss` as `Blood loss`."""
    return scale.replace("_", " ").capitalize()


def main_design(result: Results) -> str:
    """The cross-validation if there is one, and otherwise the single split."""
    return "cv" if "cv" in result else "test"


def grade_name(grade: int, outcome: Outcome) -> str:
    """Such as `grade 3`, `yes` or `30.6 to 41.9 minutes`."""
    if outcome is None:
        return f"grade {grade}"
    if outcome["kind"] == "yes_no":
        return "yes" if grade else "no"
    cuts = [f"{cut:.1f}" if abs(cut) >= 10 else f"{cut:.3g}" for cut in outcome["cuts"]]
    if grade == 1:
        return f"up to {cuts[0]} {outcome['unit']}"
    if grade > len(cuts):
        return f"over {cuts[-1]} {outcome['unit']}"
    return f"{cuts[grade - 2]} to {cuts[grade - 1]} {outcome['unit']}"


def cells(values: Results, columns: Mapping[str, str]) -> dict[str, Any]:
    """Table cells for the scores that `columns` names, each with its interval if it has one."""
    row: dict[str, Any] = {}
    for name, column in columns.items():
        row |= with_interval(column, values.get(name), values.get("intervals", {}).get(name))
    return row


def score_row(name: str, values: Results) -> dict[str, Any]:
    """A method's row in a table of all scores."""
    return {"Method": name, **cells(values, SCORES), "ECE": values.get("ece"), "τ": values.get("tau")}


def verdict(difference: Results) -> str:
    """What a paired difference in QWK bears."""
    ends = difference["intervals"]["qwk"]
    if ends is None:
        return "undefined"
    if ends[0] > 0:
        return "better"
    return "worse" if ends[1] < 0 else "not told apart"
