"""The detection and tracking parts of the benchmark's report, and how accurate the APMs are."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lapbench.core.errors import some
from lapbench.report import figures
from lapbench.report.page import Picture, ReportSection, ReportTable, with_interval

TRACKERS = {
    "ports": "Port-aware",
    "botsort": "BoT-SORT",
    "bytetrack": "ByteTrack",
    "unitrack": "UniTrack",
    "one_per_class": "Control: one identity per class",
    "left_to_right": "Control: slots, left to right",
}
TRACK_SCORES = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "idf1": "IDF1"}
TRACK_FORMATS = dict.fromkeys(TRACK_SCORES.values(), ".3f") | {
    "Frames/s": ".3g",
    "Switches": "d",
    "Speed (frames/s)": ",.0f",
}
BOX_SCORES = ("mAP50", "mAP50-95", "Validation mAP50", "AP50", "AP50-95", "Precision", "Recall", "Dice")
BOX_FORMATS = dict.fromkeys(BOX_SCORES, ".3f") | {"Boxes": "d", "Frames": "d"}
PARTS = {"test": "Test", "val": "Validation"}
IDENTITIES = {"operation": "Whole operation", "in_body": "While in the body", "in_view": "While in view"}
HOLDOUTS = {"operation": "By operation", "frame": "By frame (operations seen in training)"}
LOSSES = {"loss": "Training", "val_loss": "Validation"}
PIXEL_APMS = {
    "path_length": "Path length (px/min)",
    "velocity": "Speed (px/s)",
    "acceleration": "Acceleration (px/s²)",
    "jerk": "Jerk (px/s³)",
    "working_area": "Working area (px²)",
}
ERRORS = {
    "path_length": "Path length",
    "velocity": "Speed",
    "acceleration": "Acceleration",
    "jerk": "Jerk",
    "working_area": "Working area",
    "path_length_mm": "Path length in mm",
}

Results = Mapping[str, Any]


def tracker_label(name: str) -> str:
    """A tracker's name as tables spell it."""
    if name.startswith("file:"):
        return f"{name.removeprefix('file:')} (file)"
    return TRACKERS.get(name, name)


def _holdout_label(name: str) -> str:
    return HOLDOUTS.get(name) or f"By operation, {name.replace('_', ' ')}"


def _mean_precision_table(detector: str, holdouts: Results) -> ReportTable:
    means = pd.DataFrame(
        {
            "Split": _holdout_label(name),
            "mAP50": result["test"]["map50"],
            "mAP50-95": result["test"]["map"],
            "Validation mAP50": result["val"]["map50"],
            "Test cases": some(result["parts"]["test"]),
            "Run by": result["engine"],
        }
        for name, result in holdouts.items()
    )
    folds = means[[name.startswith("fold") for name in holdouts]]
    if len(folds) > 1:
        means.loc[len(means)] = {"Split": "Mean of the folds", **folds.mean(numeric_only=True)}
    note = "An absent tool is not in the mean."
    return ReportTable(f"detection_{detector}", "Mean average precision", means, BOX_FORMATS, note)


def _by_tool_table(detector: str, holdouts: Results) -> ReportTable:
    rows = []
    for name, result in holdouts.items():
        for tool in result["tools"]:
            scores = result["test"]["tools"].get(tool, {})
            rows.append(
                {
                    "Split": _holdout_label(name),
                    "Tool": tool if scores else f"{tool} (absent from the test frames)",
                    "AP50": scores.get("ap50"),
                    "AP50-95": scores.get("ap"),
                    "Boxes": scores.get("boxes", 0),
                }
            )
    name = f"detection_{detector}_by_tool"
    return ReportTable(name, "Average precision by tool", pd.DataFrame(rows), BOX_FORMATS, folded=len(holdouts) > 2)


def _without_empty_dice(rows: Sequence[Results]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table if table["Dice"].notna().any() else table.drop(columns="Dice")


def _threshold_table(detector: str, holdouts: Results) -> ReportTable:
    rows = [
        {
            "Split": _holdout_label(name),
            "Cases": label,
            "Precision": result[part]["precision"],
            "Recall": result[part]["recall"],
            "Dice": result[part]["dice"],
        }
        for name, result in holdouts.items()
        for part, label in PARTS.items()
    ]
    note = (
        "Of boxes with a score of 0.25 or more. A box is right if it names the true tool and has an IoU of 0.5 or more "
        "with its box. Training sets that threshold on the validation cases, which flatters their rows. Dice, where "
        "there are masks, is pooled over all pixels."
    )
    name = f"detection_{detector}_threshold"
    return ReportTable(name, "Precision and recall", _without_empty_dice(rows), BOX_FORMATS, note)


def _by_case_table(detector: str, holdouts: Results) -> ReportTable:
    rows = [
        {
            "Split": _holdout_label(name),
            "Cases": label,
            "Operation": case,
            "Source": scores["source"],
            "Frames": scores["frames"],
            "mAP50": scores["map50"],
            "Dice": scores["dice"],
        }
        for name, result in holdouts.items()
        for part, label in PARTS.items()
        for case, scores in result[part]["cases"].items()
    ]
    note = "An operation's mAP50 is over the tools that it shows. A dash: it has no labels of that kind."
    name = f"detection_{detector}_by_operation"
    return ReportTable(
        name, "Detection in each operation", _without_empty_dice(rows), BOX_FORMATS, note, len(rows) > 12
    )


def _training_curves(detector: str, history: Sequence[Results], synthetic: bool) -> Picture:
    """`history` has a row for each epoch. A value that was not measured in an epoch is None or absent."""
    epochs = pd.DataFrame(history).reindex(columns=["epoch", "map50", *LOSSES]).astype(float).set_index("epoch")
    figure, (loss_panel, precision_panel) = figures.panels(2, 2.6)
    for (key, label), style in zip(LOSSES.items(), figures.styles(), strict=False):
        if epochs[key].notna().any():
            loss_panel.plot(epochs[key].dropna(), label=label, **style)
            loss_panel.legend(frameon=False, fontsize=8)
    loss_panel.set(xlabel="epoch", ylabel="loss")
    precision_panel.plot(epochs["map50"].dropna(), **next(figures.styles()))
    precision_panel.set(xlabel="epoch", ylabel="validation mAP50", ylim=(0, 1))
    figures.whole_ticks(loss_panel)
    figures.whole_ticks(precision_panel)
    return figures.finish(figure, f"training_{detector}", f"The training of {detector}", synthetic)


def detection_section(
    detector: str, holdouts: Results, synthetic: bool, history: Sequence[Results] = ()
) -> ReportSection:
    """`holdouts` has each split's `detection.json`, and `history` the epochs of the training by operation."""
    makers = (_mean_precision_table, _threshold_table, _by_tool_table, _by_case_table)
    tables = [make(detector, holdouts) for make in makers]
    confusions = {
        _holdout_label(name): result["test"]["confusion"]
        for name, result in holdouts.items()
        if result["test"]["tools"]
    }
    pictures = [figures.tool_confusions(f"confusions_{detector}", confusions, synthetic)] if confusions else []
    if history:
        pictures.append(_training_curves(detector, history, synthetic))
    parts = holdouts["operation"]["parts"]
    text = f"By operation, training is on {some(parts['train']) or 'none'} and validation on {some(parts['val'])}."
    return ReportSection(f"Detection: {detector}", text, tables, pictures, synthetic)


def _leading_cells(row: Results) -> dict[str, Any]:
    return {"Identity": IDENTITIES[row["identity"]], "Frames/s": row["fps"], "Tracker": tracker_label(row["tracker"])}


def _score_cells(scores: Results) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, column in TRACK_SCORES.items():
        cells |= with_interval(column, scores[key], scores.get("intervals", {}).get(key))
    return cells | {"Switches": scores["id_switches"]}


def _pooled_table(name: str, title: str, rows: Sequence[Results], note: str, folded: bool) -> ReportTable:
    lines = []
    for row in rows:
        chosen = ", ".join(f"{key} {row['settings'][key]}" for key in row.get("tuned", []))
        about = {"Speed (frames/s)": row.get("frames_per_s"), "Tuned to": chosen or None}
        lines.append(_leading_cells(row) | _score_cells(row) | about)
    size = f"Operations: {rows[0]['operations']}. Sequences: {rows[0]['sequences']}."
    return ReportTable(name, title, pd.DataFrame(lines), TRACK_FORMATS, f"{note} {size}", folded)


def _by_operation_table(detector: str, rows: Sequence[Results]) -> ReportTable:
    lines = pd.DataFrame(
        _leading_cells(row) | {"Operation": operation} | _score_cells(scores)
        for row in rows
        for operation, scores in row["by_operation"].items()
    )
    name = f"tracking_{detector}_by_operation"
    return ReportTable(name, "Trackers on each test operation", lines, TRACK_FORMATS, folded="intervals" in rows[0])


def _pixel_table(detector: str, rows: Sequence[Results]) -> ReportTable:
    lines = pd.DataFrame(
        {"Case": row["case"], "Frames/s": row["fps"], "Tracker": tracker_label(row["tracker"])}
        | {column: row["pixel"][key] for key, column in PIXEL_APMS.items()}
        for row in rows
    )
    note = (
        "Arad et al. give this table from BoT-SORT's tracks, and it appears to be at 1 frame a second. The figures "
        "depend on the tracker, the frame rate and the camera, so they do not rank the cases."
    )
    formats = dict.fromkeys(PIXEL_APMS.values(), ",.0f") | {"Frames/s": ".3g"}
    return ReportTable(f"apm_by_tracker_{detector}", "The paper's APMs by tracker", lines, formats, note, folded=True)


def _how_scored(result: Results) -> str:
    matching = "only within each tool" if result["within_class"] else "by overlap, whatever their tool"
    origin = "Identities are those of the labels."
    if result["identities_derived"]:
        origin = (
            "The labels hold no identities. The class stands in for them, which favours the controls, and frames "
            "that show two tools of one class are left out."
        )
    return f"{origin} Boxes match {matching}."


def _which_is_best(result: Results) -> str:
    if result["best"] is None:
        return "No tracker was compared."
    text = "All link the same detections. The APMs come from the first tracker in params.yaml."
    if not result["validation_hota"]:
        return f"{text} No validation frames have identities to score against."
    return f"{text} {tracker_label(result['best'])} has the best validation HOTA of the trackers."


def tracking_section(detector: str, result: Results, synthetic: bool) -> ReportSection:
    """`result` is `tracking.json`."""
    rows = sorted(result["rows"], key=lambda row: (list(IDENTITIES).index(row["identity"]), -row["rate"]))
    test = [row for row in rows if row["part"] == "test"]
    val = [row for row in rows if row["part"] == "val"]
    name = f"tracking_{detector}"
    note = _how_scored(result)
    tables = []
    if test:
        spread = "There are too few operations for an interval."
        if "intervals" in test[0]:
            spread = "The 95% intervals resample whole operations."
        tables.append(_pooled_table(name, "Trackers on the test cases", test, f"{note} {spread}", folded=False))
        if test[0]["operations"] > 1:
            tables.append(_by_operation_table(detector, test))
    if val:
        tables.append(_pooled_table(f"{name}_validation", "Trackers on the validation cases", val, note, folded=True))
    if result["pixel_apms"]:
        tables.append(_pixel_table(detector, result["pixel_apms"]))
    return ReportSection(f"Tracking: {detector}", _which_is_best(result), tables, synthetic=synthetic)


def errors_section(detector: str, errors: Sequence[Results]) -> ReportSection:
    """`errors` has a row for each kind of boxes and method, from the stage `apm_errors`."""
    rows = pd.DataFrame(errors).rename(columns={"boxes": "Boxes", "method": "Method", "cases": "Cases"})
    error_table = ReportTable(
        f"apm_errors_{detector}",
        "Error of each APM",
        rows.drop(columns="measured_share").rename(columns=ERRORS),
        dict.fromkeys(ERRORS.values(), ".1%") | {"Cases": "d"},
        "The median over the held-out cases of the error's size, relative to the true value. Lower is better.",
    )
    measured = rows.dropna(subset="measured_share")[["Boxes", "Method", "measured_share"]]
    coverage_table = ReportTable(
        f"apm_coverage_{detector}",
        "How much of the time was measured",
        measured.rename(columns={"measured_share": "Time measured"}),
        {"Time measured": ".1%"},
        "The median share of the instruments' time in view. It is not an error: higher is better.",
    )
    tables = [error_table, coverage_table] if len(measured) else [error_table]
    text = "The phantom knows where each tip really went, with the camera's motion, parallax and breathing taken out."
    return ReportSection(f"How accurate the APMs are: {detector}", text, tables, synthetic=True)
