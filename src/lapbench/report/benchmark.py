"""Turns `results/` into `reports/`. It reads what params name, so a branch that was switched off leaves no trace."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.files import read_json, write_json, write_text
from lapbench.report.cohort import cohort_section
from lapbench.report.difficulty import (
    DESIGNS,
    ablation_section,
    by_window,
    cases_section,
    conclusion,
    label,
    scale_section,
)
from lapbench.report.instruments import detection_section, errors_section, tracker_label, tracking_section
from lapbench.report.page import labelled, write_page, write_parts

Results = Mapping[str, Mapping[str, Any]]


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def _summary(difficulty: Results, instruments: Results) -> list[str]:
    lines = [conclusion(scale, result) for scale, result in difficulty.items()]
    for detector, result in instruments.items():
        best = result["tracking"]["best"]
        line = (
            f"{detector} has mAP50 {_figure(result['detection']['operation']['test']['map50'])} on unseen operations."
        )
        for row in [row for row in result["tracking"]["rows"] if (row["tracker"], row["part"]) == (best, "test")][:1]:
            line += f" On its detections the best tracker, {tracker_label(best)}, has HOTA {_figure(row['hota'])}."
        for row in (row for row in result["errors"] if (row["boxes"], row["method"]) == ("Detected", "Corrected")):
            line += f" Its corrected path lengths are off by {row['path_length']:.0%}." if row["cases"] else ""
        lines.append(line)
    return lines


def _validation(difficulty: Results, instruments: Results) -> dict[str, dict[str, float]]:
    """The few numbers that Git keeps. They name no case, and none is from a test case."""
    metrics = {}
    for scale, result in difficulty.items():
        scores, evidence = (result["val"]["scores"][method] for method in (result["headline"], "evidence"))
        metrics[scale] = {name: scores[name] for name in ("top1", "f1", "qwk", "mean_es", "log_loss")}
        metrics[scale] |= {f"evidence_{name}": evidence[name] for name in ("qwk", "log_loss")}
    for detector, result in instruments.items():
        hota = {f"{name}_hota": value for name, value in result["tracking"]["validation_hota"].items()}
        metrics[detector] = {"map50": result["detection"]["operation"]["val"]["map50"], **hota}
    return {
        group: {name: round(value, 4) for name, value in values.items() if value is not None}
        for group, values in metrics.items()
    }


def _instruments(folder: Path, holdouts: Sequence[str], phantoms: Sequence[str]) -> dict[str, Any]:
    return {name: read_json(folder / f"{name}.json") for name in ("tracking", "apm", "heat_maps")} | {
        "training": read_json(folder / "operation/training.json"),
        "detection": {name: read_json(folder / name / "detection.json") for name in holdouts},
        "errors": [row for name in phantoms for row in read_json(folder / f"errors-{name}.json")],
    }


def write_report(
    results: Path,
    out: Path,
    scales: Sequence[str],
    axes: Sequence[str],
    detectors: Sequence[str],
    holdouts: Sequence[str],
    phantoms: Sequence[str],
) -> None:
    study = read_json(results / "study.json")
    synthetic = study["synthetic"]
    difficulty = {scale: read_json(results / "difficulty" / f"{scale}.json") for scale in scales}
    instruments = {name: _instruments(results / "instruments" / name, holdouts, phantoms) for name in detectors}
    ablations = pd.DataFrame(
        {"scale": scale, "axis": axis, "panel": axis, "method": scale, **row}
        for scale in scales
        for axis in axes
        for row in read_json(results / "ablations" / f"{scale}-{axis}.json")
    )

    sections = [cases_section(difficulty, synthetic)] if scales else []
    for scale, result in difficulty.items():
        attention = read_json(results / "attention" / f"{scale}.json")
        sections += [
            scale_section(scale, result, design, attention, synthetic) for design in DESIGNS if design in result
        ]
    sections += [ablation_section(ablations, difficulty, synthetic)] if len(ablations) else []
    for detector, result in instruments.items():
        sections += [
            detection_section(detector, result["detection"], synthetic),
            tracking_section(detector, result["tracking"], synthetic),
            cohort_section(
                detector, f"Instrument motion: {detector}", result["apm"], result["heat_maps"], {}, synthetic
            ),
        ]
        sections += [errors_section(detector, result["errors"])] if result["errors"] else []
    summary = [labelled(line.rstrip("."), synthetic) + "." for line in _summary(difficulty, instruments)]
    write_page(out / "index.html", "lapbench report", summary + study["notes"], sections, synthetic)
    write_parts(out, sections)

    plots = {
        "accuracy_by_window": pd.DataFrame(
            row
            for scale, result in difficulty.items()
            for method in (result["headline"], "evidence")
            for row in by_window({method: result["val"]["scores"][method]}, scale.title()).to_dict("records")
        ),
        "ablations": ablations,
        "training": pd.DataFrame(
            {"panel": scale.title(), "method": label(method), **epoch}
            for scale, result in difficulty.items()
            for method, about in result["about"].items()
            for epoch in about.get("history", [])
        ),
        "detector": pd.DataFrame(
            {"panel": "Detectors", "method": detector, **epoch}
            for detector, result in instruments.items()
            for epoch in result["training"]
        ),
    }
    for name, rows in plots.items():
        if len(rows):
            rows["panel"] = [labelled(panel, synthetic) for panel in rows["panel"]]
        write_text(out / "plots" / f"{name}.json", rows.to_json(orient="records", double_precision=5))
    metrics = _validation(difficulty, instruments)
    write_json(out / "validation.json", {"synthetic": metrics} if synthetic else metrics)
