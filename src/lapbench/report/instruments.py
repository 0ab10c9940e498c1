"""The detection, tracking and motion parts of a report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lapbench.core.errors import some
from lapbench.report import figures
from lapbench.report.page import Section, Table

TRACKERS = {
    "botsort": "BoT-SORT",
    "bytetrack": "ByteTrack",
    "unitrack": "UniTrack",
    "one_per_class": "Control: one identity per class",
}
TRACK_SCORES = {"mota": "MOTA", "hota": "HOTA", "idf1": "IDF1", "deta": "DetA", "assa": "AssA"}
PARTS = {"test": "Test", "val": "Validation"}
APMS = {
    "path_length": "Path length (px/min)",
    "velocity": "Speed (px/s)",
    "acceleration": "Acceleration (px/s²)",
    "jerk": "Jerk (px/s³)",
    "working_area": "Working area (px²)",
    "total_path": "Total path (px)",
}
APM_FORMATS = dict.fromkeys(APMS.values(), ",.0f")
MOTION_TEXT = (
    "Motion of the instruments' boxes in the picture. It includes the camera's own movement and the detector's errors, "
    "and compares only between videos of one size and frame rate. These figures describe motion; they do not grade "
    "the surgeon."
)
MOST_HEAT_MAPS = 24

Results = Mapping[str, Any]


def detection_section(detector: str, result: Results, synthetic: bool) -> Section:
    rows = []
    for part, label in PARTS.items():
        scores = result[part]
        boxes = sum(tool["boxes"] for tool in scores["tools"].values())
        rows.append((label, "All (mean)", scores["map50"], scores["map"], boxes))
        rows += [(label, name, tool["ap50"], tool["ap"], tool["boxes"]) for name, tool in scores["tools"].items()]
    table = Table(
        f"detection_{detector}",
        "Average precision on operations that the detector was not trained on",
        pd.DataFrame(rows, columns=["Part", "Tool", "AP50", "AP50-95", "Boxes"]),
        {"AP50": ".3f", "AP50-95": ".3f", "Boxes": "d"},
        "A tool that a part never shows is not listed, and is not in its mean.",
    )
    cases = {part: some(case for case, own in result["parts"].items() if own == part) for part in ("train", *PARTS)}
    text = f"Split by operation. Training: {cases['train']}. Validation: {cases['val']}. Test: {cases['test']}."
    return Section(f"Detection: {detector}", text, [table], synthetic=synthetic)


def tracking_section(detector: str, result: Results, synthetic: bool) -> Section:
    title, best = f"Tracking: {detector}", TRACKERS[result["best"]]
    text = f"All trackers link the same detections. {best} has the best validation HOTA of them, and gives the APMs."
    if not result["val"]:
        text = f"No validation frames have identities to score against, so the first tracker, {best}, gives the APMs."
    rows = [
        {"Part": label, "Tracker": TRACKERS[name]}
        | {column: scores[key] for key, column in TRACK_SCORES.items()}
        | {"Identity switches": scores["id_switches"], "Sequences": scores["sequences"], "Frames": scores["frames"]}
        for part, label in PARTS.items()
        for name, scores in result[part].items()
    ]
    note = (
        "The labels hold no identities. They were derived from the class, in sequences that never show two tools of "
        "one class, which favours the control."
        if result["identities_derived"]
        else "Identities are those of the labels."
    )
    formats = dict.fromkeys(TRACK_SCORES.values(), ".3f") | dict.fromkeys(
        ["Identity switches", "Sequences", "Frames"], "d"
    )
    tables = [Table(f"tracking_{detector}", "Trackers", pd.DataFrame(rows), formats, note)] if rows else []
    return Section(title, text, tables, synthetic=synthetic)


def _apms(values: Results) -> dict[str, float | None]:
    return {label: values[name] for name, label in APMS.items()}


def motion_section(name: str, title: str, apms: Results, heat_maps: Results, synthetic: bool) -> Section:
    if not apms:
        return Section(title, "There are no consecutive frames to measure motion on.", synthetic=synthetic)
    cases = [
        {"Case": case, **_apms(each["pixel"]), "Video (s)": each["duration_s"], "Frames/s": each["fps"]}
        | {"Frame (px)": f"{each['width']}×{each['height']}"}
        for case, each in apms.items()
    ]
    note = "Means over the tools, weighted by time in view; total path is their sum. A dash: too little was tracked."
    formats = APM_FORMATS | {"Video (s)": ",.1f", "Frames/s": ".3g"}
    tables = [Table(f"apm_{name}", "Automated performance metrics", pd.DataFrame(cases), formats, note)]
    tools = [
        {"Case": case, "Tool": tool, "In view (s)": values["time_in_view_s"], **_apms(values)}
        for case, each in apms.items()
        for tool, values in each["tools"].items()
    ]
    if tools:
        formats = APM_FORMATS | {"In view (s)": ",.1f"}
        tables.append(Table(f"usage_{name}", "Usage time and motion by tool", pd.DataFrame(tools), formats))
    maps = list(heat_maps.items())
    pictures = [
        figures.heat_maps(f"heat_maps_{name}_{page}", dict(maps[start : start + MOST_HEAT_MAPS]), synthetic)
        for page, start in enumerate(range(0, len(maps), MOST_HEAT_MAPS), 1)
    ]
    return Section(title, MOTION_TEXT, tables, pictures, synthetic)
