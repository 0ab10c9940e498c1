"""The detection and tracking parts of the benchmark's report, and how accurate the APMs are."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lapbench.core.errors import some
from lapbench.report import figures
from lapbench.report.page import Section, Table, with_interval

TRACKERS = {
    "ports": "Port-aware",
    "botsort": "BoT-SORT",
    "bytetrack": "ByteTrack",
    "unitrack": "UniTrack",
    "one_per_class": "Control: one identity per class",
    "left_to_right": "Control: slots, left to right",
}
TRACK_SCORES = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "mota": "MOTA", "idf1": "IDF1"}
IDENTITIES = {"operation": "Whole operation", "in_body": "While in the body", "in_view": "While in view"}
HOLDOUTS = {"operation": "By operation", "frame": "By frame (operations seen in training)"}
ERRORS = {
    "path_length": "Path length",
    "velocity": "Speed",
    "acceleration": "Acceleration",
    "jerk": "Jerk",
    "working_area": "Working area",
    "path_length_mm": "Path length in mm",
    "measured_share": "Time measured",
}

Results = Mapping[str, Any]


def tracker_label(name: str) -> str:
    return TRACKERS.get(name) or (f"{name.removeprefix('file:')} (file)" if ":" in name else name)


def _holdout_label(name: str) -> str:
    return HOLDOUTS.get(name) or f"By operation, {name.replace('_', ' ')}"


def detection_section(detector: str, holdouts: Results, synthetic: bool) -> Section:
    means = pd.DataFrame(
        {"Split": _holdout_label(name), "mAP50": own["test"]["map50"], "mAP50-95": own["test"]["map"]}
        | {"Validation mAP50": own["val"]["map50"], "Test cases": some(own["parts"]["test"])}
        | {"Run by": own["engine"]}
        for name, own in holdouts.items()
    )
    if len(folds := means[[name.startswith("fold") for name in holdouts]]) > 1:
        means.loc[len(means)] = {"Split": "Mean of the folds", **folds.mean(numeric_only=True)}
    by_tool = pd.DataFrame(
        {"Split": _holdout_label(name), "Tool": tool if scores else f"{tool} (absent from the test frames)"}
        | {"AP50": scores.get("ap50"), "AP50-95": scores.get("ap"), "Boxes": scores.get("boxes", 0)}
        for name, own in holdouts.items()
        for tool in own["tools"]
        for scores in [own["test"]["tools"].get(tool, {})]
    )
    formats = dict.fromkeys(["mAP50", "mAP50-95", "Validation mAP50", "AP50", "AP50-95"], ".3f") | {"Boxes": "d"}
    tables = [
        Table(f"detection_{detector}", "Mean average precision", means, formats, "An absent tool is not in the mean."),
        Table(f"detection_{detector}_by_tool", "Average precision by tool", by_tool, formats, folded=len(holdouts) > 2),
    ]
    confusions = {
        _holdout_label(name): own["test"]["confusion"] for name, own in holdouts.items() if own["test"]["tools"]
    }
    pictures = [figures.tool_confusions(f"confusions_{detector}", confusions, synthetic)] if confusions else []
    parts = holdouts["operation"]["parts"]
    text = f"By operation, training is on {some(parts['train']) or 'none'} and validation on {some(parts['val'])}."
    return Section(f"Detection: {detector}", text, tables, pictures, synthetic)


def _tracking_row(row: Results) -> dict[str, Any]:
    cells = {"Identity": IDENTITIES[row["identity"]], "Frames/s": row["fps"], "Tracker": tracker_label(row["tracker"])}
    for key, column in TRACK_SCORES.items():
        cells |= with_interval(column, row[key], row.get("intervals", {}).get(key))
    chosen = ", ".join(f"{key} {row['settings'][key]}" for key in row.get("tuned", []))
    return cells | {
        "Switches": row["id_switches"],
        "Speed (frames/s)": row.get("frames_per_s"),
        "Tuned to": chosen or None,
    }


def tracking_section(detector: str, result: Results, synthetic: bool) -> Section:
    best = tracker_label(result["best"])
    text = f"All link the same detections. {best} has the best validation HOTA of the trackers, and gives the APMs."
    if not result["validation_hota"]:
        text = f"No validation frames have identities to score against, so the first tracker, {best}, gives the APMs."
    origin = "Identities are those of the labels."
    if result["identities_derived"]:
        origin = (
            "The labels hold no identities. They were derived from the class, in sequences that never show two tools "
            "of one class, which favours the controls."
        )
    formats = dict.fromkeys(TRACK_SCORES.values(), ".3f") | {
        "Frames/s": ".3g",
        "Switches": "d",
        "Speed (frames/s)": ",.0f",
    }
    tables = []
    for part, title in (("test", "Trackers on the test cases"), ("val", "Trackers on the validation cases")):
        if rows := [row for row in result["rows"] if row["part"] == part]:
            rows.sort(key=lambda row: (list(IDENTITIES).index(row["identity"]), -row["rate"]))
            note = f"{origin} {rows[0]['sequences']} sequences; with three or more, 95% intervals resample them."
            name = f"tracking_{detector}" + "_validation" * (part == "val")
            tables.append(Table(name, title, pd.DataFrame(map(_tracking_row, rows)), formats, note, part == "val"))
    return Section(f"Tracking: {detector}", text, tables, synthetic=synthetic)


def errors_section(detector: str, errors: Sequence[Results]) -> Section:
    rows = pd.DataFrame(errors).rename(columns=ERRORS | {"boxes": "Boxes", "method": "Method", "cases": "Cases"})
    note = "The median over the held-out cases of the error's size, relative to the true value."
    table = Table(
        f"apm_errors_{detector}",
        "Error of each APM",
        rows,
        dict.fromkeys(ERRORS.values(), ".1%") | {"Cases": "d"},
        note,
    )
    text = "The phantom knows where each tip really went, with the camera's motion, parallax and breathing taken out."
    return Section(f"How accurate the APMs are: {detector}", text, [table], synthetic=True)
