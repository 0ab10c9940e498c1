"""Tables of one scale by window, at a chosen τ, and for a yes or no or a number."""

import pandas as pd

from lapbench.report.grade_names import Results, cells, in_order, label
from lapbench.report.page import ReportTable, clock, with_interval

BINARY = {
    "auroc": "AUROC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "threshold": "Threshold",
    "brier": "Brier score",
    "calibration_error": "Calibration error",
    "predicted_share": "Mean P(yes)",
    "observed_share": "Share of yes",
}
BINARY_NOTE = (
    "Yes is the higher grade. Each fold's threshold gives the highest sensitivity plus specificity on its validation "
    "cases. The Brier score is the mean squared gap between P(yes) and what happened. The calibration error is the gap "
    "between P(yes) and the share of yes, over ten bins."
)
TAU_NOTE = (
    "Each row's τ gives it the highest meanES on the validation cases of the single split. A lower τ hardly ever costs "
    "anything, so this is about the most that a method can get. Read it beside the controls, which see no video."
)


def _shown_windows(count: int) -> list[int]:
    """The windows that end each third of the opening."""
    return sorted({max(1, round(count * third / 3)) for third in (1, 2, 3)})


def _by_window(
    name: str, title: str, result: Results, scores: Results, columns: dict[str, str], formats: dict[str, str], note: str
) -> list[ReportTable]:
    """A table of three windows, and a folded one of all."""
    rows = pd.DataFrame(
        {
            "Method": label(method, result),
            "Window": row["window"],
            "Seen up to": clock(row["window"] * result["window_s"]),
            **cells(row, columns),
        }
        for method in in_order(scores)
        for row in scores[method]
    )
    shown = rows[rows["Window"].isin(_shown_windows(rows["Window"].max()))].sort_values("Window", kind="stable")
    formats = formats | {"Window": "d"}
    return [
        ReportTable(name, title, shown, formats, note),
        ReportTable(f"{name}_all", f"{title}, at every window", rows, formats, folded=True),
    ]


def binary_tables(name: str, title: str, result: Results, design: str) -> list[ReportTable]:
    """Empty unless the scale has two grades."""
    if "binary" not in result[design]:
        return []
    formats = dict.fromkeys(BINARY.values(), ".2f")
    scores = result[design]["binary"]
    return _by_window(f"yes_no_{name}", f"{title}: yes or no", result, scores, BINARY, formats, BINARY_NOTE)


def number_tables(name: str, title: str, result: Results, design: str) -> list[ReportTable]:
    """Empty unless the outcome is a number."""
    if "numbers" not in result[design]:
        return []
    unit = result["outcome"]["unit"]
    columns = {
        "error": f"Error ({unit})",
        "error_minus_ridge": "Minus ridge",
        "coverage": "Covered",
        "width": f"Width ({unit})",
        "estimate_qwk": "QWK of the estimate",
    }
    formats = dict(zip(columns.values(), [".3g", "+.2g", ".0%", ".3g", ".2f"], strict=True))
    note = (
        "Error is the mean absolute error. Each estimate comes with a range that is meant to hold the true value in "
        f"{result['about']['ridge']['coverage']:.0%} of cases: Covered is how often it did, and Width its mean size. "
        "QWK of the estimate scores the class that the estimate falls in. The other tables score the likeliest class."
    )
    scores = result[design]["numbers"]
    return _by_window(f"error_{name}", f"{title}: the estimated number", result, scores, columns, formats, note)


def qwk_tables(name: str, title: str, result: Results, design: str) -> list[ReportTable]:
    """QWK with intervals at three windows and at all, for the main design."""
    scores = result[design].get("qwk_by_window")
    if scores is None:
        return []
    named = {label(method, result): scores[method] for method in in_order(scores)}
    if "process_minus_ridge" in result[design]:
        named["Gaussian process minus ridge"] = result[design]["process_minus_ridge"]
    count = len(next(iter(named.values())))
    tables = []
    for suffix, windows in (("", _shown_windows(count)), ("_all", list(range(1, count + 1)))):
        columns = {window: f"At {clock(window * result['window_s'])}" for window in windows}
        rows = []
        for method, by_window in named.items():
            row: dict[str, object] = {"Method": method}
            for window, column in columns.items():
                row |= with_interval(column, by_window[window - 1]["qwk"], by_window[window - 1]["interval"])
            rows.append(row)
        heading = f"{title}: QWK at every window" if suffix else f"{title}: QWK as the operation goes on"
        formats = dict.fromkeys(columns.values(), ".2f")
        tables.append(ReportTable(f"qwk_{name}{suffix}", heading, pd.DataFrame(rows), formats, folded=bool(suffix)))
    return tables


def tau_table(name: str, title: str, result: Results, design: str) -> ReportTable:
    """meanES at the paper's τ and at one chosen on the validation cases."""
    chosen = result[design]["chosen_tau"]
    rows = []
    for method in in_order(chosen):
        fixed = result[design]["scores"][method]
        row = {"Method": label(method, result), "τ": fixed["tau"], **cells(fixed, {"mean_es": "meanES"})}
        rows.append(row | {"Chosen τ": chosen[method]["tau"], **cells(chosen[method], {"mean_es": "meanES there"})})
    formats = {"τ": "g", "Chosen τ": "g", "meanES": ".3f", "meanES there": ".3f"}
    return ReportTable(f"tau_{name}", f"{title}: meanES at a chosen τ", pd.DataFrame(rows), formats, TAU_NOTE)
