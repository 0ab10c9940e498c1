"""Turns a study's results into its report. It reads what params name, so a branch that is off leaves no trace."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.files import write_json, write_text
from lapbench.report.cohort import cohort_section
from lapbench.report.difficulty import by_window, difficulty_sections, label, opening
from lapbench.report.instruments import detection_section, errors_section, tracker_label, tracking_section
from lapbench.report.methods import methods_section
from lapbench.report.page import ReportSection, write_page
from lapbench.report.provenance import Provenance
from lapbench.report.summary import CaseSummary
from lapbench.report.text import counted, labelled
from lapbench.report.trust import TrustParams, why_not_trusted

# A result file of a stage, as it is read.
Json = Mapping[str, Any]


@dataclass(frozen=True)
class DetectorResults:
    """One detector's branch of a study."""

    training: list[Json]
    """An entry for each epoch."""
    detection: Mapping[str, Json]
    """By holdout."""
    tracking: Json
    apms: Mapping[str, Json]
    """By case, as are the heat maps."""
    heat_maps: Json
    errors: list[Json]


@dataclass(frozen=True)
class StudyResults:
    """All that the report shows."""

    study: Json
    difficulty: Mapping[str, Json]
    """By scale, as is `attention`."""
    attention: Mapping[str, Json | None]
    ablations: pd.DataFrame
    detectors: Mapping[str, DetectorResults]


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def _against_controls(best: Json, rows: list[Json]) -> list[str]:
    """How the best tracker's row stands against the controls that were scored in the same way."""
    alike = [row for row in rows if all(row[key] == best[key] for key in ("part", "identity", "rate"))]
    controls = [row for row in alike if tracker_label(row["tracker"]).startswith("Control") and row is not best]
    sentences = []
    if controls:
        highest = max(row["hota"] for row in controls)
        standing = "above" if best["hota"] > highest else "not above"
        sentences.append(f"That is {standing} the best control's {_figure(highest)}.")
    if "intervals" not in best:
        sentences.append(f"With {counted(best['operations'], 'test operation')}, these figures may be far off.")
    return sentences


def _detector_statement(name: str, results: DetectorResults) -> str:
    map50 = results.detection["operation"]["test"]["map50"]
    sentences = [f"The detector {name} has mAP50 {_figure(map50)} on operations that it has not seen."]
    best = results.tracking["best"]
    tested = [row for row in results.tracking["rows"] if row["tracker"] == best and row["part"] == "test"]
    if tested:
        sentences.append(
            f"On its detections the best tracker, {tracker_label(best)}, has HOTA {_figure(tested[0]['hota'])}."
        )
        sentences += _against_controls(tested[0], results.tracking["rows"])
    for row in results.errors:
        if row["boxes"] == "Detected" and row["method"] == "Corrected" and row["cases"]:
            sentences.append(f"Its corrected path lengths are off by {row['path_length']:.0%}.")
    return " ".join(sentences)


def _opening(results: StudyResults) -> list[str]:
    statements = [line for scale, result in results.difficulty.items() for line in opening(scale, result)]
    statements += [_detector_statement(name, detector) for name, detector in results.detectors.items()]
    marked = [labelled(statement.rstrip("."), results.study["synthetic"]) + "." for statement in statements]
    return marked + results.study["notes"]


def _detector_sections(name: str, results: DetectorResults, trust: TrustParams, synthetic: bool) -> list[ReportSection]:
    cases = [
        CaseSummary(case, apms, np.array(results.heat_maps[case]), why_not_trusted(apms, trust))
        for case, apms in results.apms.items()
    ]
    sections = [
        detection_section(name, results.detection, synthetic, history=results.training),
        tracking_section(name, results.tracking, synthetic),
        cohort_section(name, f"Instrument motion: {name}", cases, {}, synthetic),
    ]
    if results.errors:
        sections.append(errors_section(name, results.errors))
    return sections


def _validation(results: StudyResults) -> dict[str, dict[str, float]]:
    """The few numbers that Git keeps. They name no case, and none is from a test case."""
    metrics = {}
    for scale, result in results.difficulty.items():
        scores, evidence = (result["val"]["scores"][method] for method in (result["headline"], "evidence"))
        metrics[scale] = {name: scores[name] for name in ("top1", "f1", "qwk", "mean_es", "log_loss")}
        metrics[scale] |= {f"evidence_{name}": evidence[name] for name in ("qwk", "log_loss")}
    for name, detector in results.detectors.items():
        hota = {f"{tracker}_hota": value for tracker, value in detector.tracking["validation_hota"].items()}
        metrics[name] = {"map50": detector.detection["operation"]["val"]["map50"], **hota}
    return {
        group: {name: round(value, 4) for name, value in values.items() if value is not None}
        for group, values in metrics.items()
    }


def _plots(results: StudyResults) -> dict[str, pd.DataFrame]:
    """The rows behind `dvc plots`, by file name."""
    return {
        "accuracy_by_window": pd.DataFrame(
            row
            for scale, result in results.difficulty.items()
            for method in (result["headline"], "evidence")
            for row in by_window({method: result["val"]["scores"][method]}, scale.title()).to_dict("records")
        ),
        "ablations": results.ablations.copy(),
        "training": pd.DataFrame(
            {"panel": scale.title(), "method": label(method), **epoch}
            for scale, result in results.difficulty.items()
            for method, about in result["about"].items()
            for epoch in about.get("history", [])
        ),
        "detector": pd.DataFrame(
            {"panel": "Detectors", "method": name, **epoch}
            for name, detector in results.detectors.items()
            for epoch in detector.training
        ),
    }


def write_report(out: Path, results: StudyResults, params: Json, trust: TrustParams, provenance: Provenance) -> None:
    """Writes the page with its tables, figures and methods, the plots for DVC, and `validation.json`."""
    synthetic = results.study["synthetic"]
    sections = difficulty_sections(results.difficulty, results.attention, results.ablations, synthetic)
    for name, detector in results.detectors.items():
        sections += _detector_sections(name, detector, trust, synthetic)
    sections.append(methods_section(params, results.study, results.difficulty))
    for name in ("tables", "figures"):  # DVC expects them, even from a study that has none.
        (out / name).mkdir(parents=True, exist_ok=True)
    statements = _opening(results)
    write_page(
        out / "index.html", "lapbench report", statements, sections, synthetic, provenance=provenance, with_files=True
    )

    for name, rows in _plots(results).items():
        if len(rows):
            rows["panel"] = [labelled(panel, synthetic) for panel in rows["panel"]]
        write_text(out / "plots" / f"{name}.json", rows.to_json(orient="records", double_precision=5))
    metrics = _validation(results)
    write_json(out / "validation.json", {"synthetic": metrics} if synthetic else metrics)
