"""The difficulty part of the benchmark's report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lapbench.report import grade_figures
from lapbench.report.grade_cases import cases_section
from lapbench.report.grade_names import (
    DESIGNS,
    FORMATS,
    SCORES,
    SCORES_NOTE,
    Results,
    cells,
    in_order,
    label,
    main_design,
    scale_title,
    score_row,
    verdict,
)
from lapbench.report.grade_opening import opening
from lapbench.report.grade_tables import binary_tables, number_tables, qwk_tables, tau_table
from lapbench.report.page import Picture, ReportSection, ReportTable

__all__ = ["by_window", "diagnostics", "differences_table", "difficulty_sections", "label", "opening"]

AXES = {"t": "t, frames in a snapshot", "k": "k, local snapshots", "sca_blocks": "SCA blocks"}
PAPER_SCORES = ("top1", "f1", "qwk", "mean_es")
DIFFERENCES_NOTE = (
    "An interval that holds 0 means that these cases cannot tell the two apart. Intervals cover the choice of cases, "
    "not that of training cases, hospital or seed, and are not corrected for the number of comparisons."
)
REDUCED_NOTE = (
    "A reduced SurgPrOD is one small model on a frozen backbone, not the paper's. The matched one has the evidence "
    "model's means: as many components and members, an ordinal head and a fitted temperature."
)


def differences_table(name: str, title: str, differences: Results, folded: bool = False) -> ReportTable:
    """`differences` has paired differences by the name of their row."""
    rows = [{"Method": method, **cells(each, SCORES), "On QWK": verdict(each)} for method, each in differences.items()]
    formats = dict.fromkeys(SCORES.values(), "+.3f")
    return ReportTable(name, title, pd.DataFrame(rows), formats, DIFFERENCES_NOTE, folded=folded)


def by_window(scores: Results, panel: str) -> pd.DataFrame:
    """`panel, method, window, cases` and the scores, for each method in `scores`."""
    return pd.DataFrame(
        {"panel": panel, "method": label(method), **row} for method, each in scores.items() for row in each["by_window"]
    )


def diagnostics(name: str, title: str, scores: Results, synthetic: bool) -> tuple[list[Picture], ReportTable]:
    """Accuracy by window, reliability and confusions. `scores` is by the methods' labels."""
    columns = {"method": "Method", "window": "Window", "cases": "Cases"} | SCORES
    rows = pd.DataFrame({"method": method, **row} for method, each in scores.items() for row in each["by_window"])
    formats = FORMATS | {"Window": "d", "Cases": "d"}
    table = ReportTable(f"by_window_{name}", f"{title}: by window", rows.rename(columns=columns), formats, folded=True)
    pictures = [
        grade_figures.curves(f"curves_{name}", title, scores, synthetic),
        grade_figures.confusions(f"confusions_{name}", f"{title}: answers by true grade", scores, synthetic),
    ]
    return pictures, table


def _labelled(by_method: Results, result: Results) -> dict[str, Any]:
    return {label(method, result): by_method[method] for method in in_order(by_method)}


def _scores_table(name: str, title: str, result: Results, design: str) -> ReportTable:
    scores = result[design]["scores"]
    rows = []
    for method in in_order({**scores, **result["about"]}):
        about = result["about"].get(method, {})
        row = score_row(label(method, result), scores.get(method, {}))
        row["Memory (MB)"] = about.get("peak_bytes", float("nan")) / 1e6
        row["Input"] = about.get("inputs")
        if method not in scores:
            row["Method"] += f". Not run: {about.get('not_run', 'the file has no such predictions')}"
        rows.append(row)
    title = f"{title}, {result[design]['cases']} cases"
    return ReportTable(f"difficulty_{name}", title, pd.DataFrame(rows), FORMATS, SCORES_NOTE)


def _repeats_frames(snapshots: Results, first_full_window: int, windows: int) -> str:
    """Says where a window's frames cannot fill the snapshots."""
    if first_full_window == 1:
        return ""
    until = "in every window" if first_full_window > windows else f"before window {first_full_window}"
    return f"t = {snapshots['t']} with k = {snapshots['k']} repeats frames {until}"


def _windows(result: Results) -> int:
    return len(result["val"]["scores"][result["headline"]]["by_window"])


def scale_section(
    scale: str, result: Results, design: str, attention: Results | None, synthetic: bool
) -> ReportSection:
    """Everything on one scale under one design."""
    tested = result[design]
    name = f"{scale}_{design}"
    title = f"{scale_title(scale)}, {DESIGNS[design]}"
    drawn = {method: tested["scores"][method] for method in tested["timelines"]}
    pictures, windows = diagnostics(name, title, _labelled(drawn, result), synthetic)
    timelines = _labelled(tested["timelines"], result)
    pictures.append(grade_figures.timelines(f"timelines_{name}", f"{title}: each case's answers", timelines, synthetic))
    text = "Scored on the test cases, as means over seeds."
    if design == "cv":
        text = f"Every case is a test case once in each of {result['repeats']} repeats of {result['folds']} folds."
    elif attention:
        pictures.append(grade_figures.attention(f"attention_{scale}", scale_title(scale), attention, synthetic))
    text += f" The models take {result['inputs']}."
    about = result["about"][result["headline"]]
    repeats = _repeats_frames(about["snapshots"], about["first_full_window"], _windows(result))
    if repeats:
        text += f" The windows are too short to fill SurgPrOD's snapshots: {repeats}."
    minus_headline = f"{title}: each method minus {label(result['headline'], result)}"
    evidence_minus = f"{title}: the evidence model minus each method"
    tables = [
        _scores_table(name, title, result, design),
        *qwk_tables(name, title, result, design),
        *binary_tables(name, title, result, design),
        *number_tables(name, title, result, design),
        differences_table(f"differences_{name}", minus_headline, _labelled(tested["differences"], result)),
        differences_table(f"evidence_{name}", evidence_minus, _labelled(tested["evidence_minus"], result), folded=True),
        tau_table(name, title, result, design),
        windows,
    ]
    return ReportSection(title, text, tables, pictures, synthetic)


def scales_section(results: Results, synthetic: bool) -> ReportSection:
    """The paper's Table 2: each method's four scores, with the scales side by side."""
    rows: dict[str, dict[str, Any]] = {}
    formats: dict[str, str] = {}
    for scale, result in results.items():
        columns = {name: f"{scale_title(scale)}: {SCORES[name]}" for name in PAPER_SCORES}
        formats |= dict.fromkeys(columns.values(), ".2f")
        for method, scores in result[main_design(result)]["scores"].items():
            rows.setdefault(method, {"Method": label(method, result)}).update(cells(scores, columns))
    first = next(iter(results.values()))
    table = pd.DataFrame([rows[method] for method in in_order(rows)])
    wanted = [f"{column}{end}" for column in formats for end in ("", " low", " high")]
    table = table[["Method", *(column for column in wanted if column in table)]]
    counts = ", ".join(f"{scale_title(scale)} {each[main_design(each)]['cases']}" for scale, each in results.items())
    note = f"From {first['inputs']}; {DESIGNS[main_design(first)]}. Test cases: {counts}. Intervals are 95%."
    text = REDUCED_NOTE if first["about"][first["headline"]]["reduced"] else ""
    tables = [ReportTable("difficulty", "Early assessment, over all windows", table, formats, note, grouped=True)]
    return ReportSection("Difficulty: all methods", text, tables, synthetic=synthetic)


def _ablation_rows(scale: str, cells_by_setting: list[dict[str, Any]], result: Results) -> list[dict[str, Any]]:
    validation = result["val"]["scores"]
    about = result["about"][result["headline"]]
    named = {label(method): validation[method] for method in in_order(validation) if "Control" in label(method)}
    settings = ", ".join(f"{axis} = {value}" for axis, value in about["snapshots"].items())
    named[f"The scale's own setting: {settings}"] = {**validation[result["headline"]], **about}
    for cell in cells_by_setting:
        is_base = cell["snapshots"] == cell["base"]
        named[f"{cell['axis']} = {cell['value']}{' (base)' if is_base else ''}"] = cell
    rows = []
    for name, values in named.items():
        note = ""
        if "snapshots" in values:
            note = _repeats_frames(values["snapshots"], values["first_full_window"], _windows(result))
        difference = cells(values.get("minus_base", {}), {"qwk": "QWK minus base"})
        rows.append({"Scale": scale_title(scale), **score_row(name, values), **difference, "Note": note})
    return rows


def ablation_section(ablations: pd.DataFrame, results: Results, synthetic: bool) -> ReportSection:
    """`ablations` has a row for each scale, axis and value."""
    rows = []
    for scale, scale_rows in ablations.groupby("scale", sort=False):
        rows += _ablation_rows(scale, scale_rows.to_dict("records"), results[scale])
    base = ", ".join(f"{axis} = {value}" for axis, value in ablations["base"].iloc[0].items())
    title = f"Ablations around {base}, on the validation cases"
    table = ReportTable("ablations", title, pd.DataFrame(rows), FORMATS | {"QWK minus base": "+.3f"}, folded=True)
    pictures = [grade_figures.ablations(ablations, AXES, name, SCORES[name], synthetic) for name in ("qwk", "mean_es")]
    text = (
        f"One setting of SurgPrOD is varied at a time, around the base {base}. These are choices, so they are scored "
        "on the validation cases, which also pick each model's epoch and so flatter it. Bars are 95% intervals."
    )
    return ReportSection("Ablations", text, [table], pictures, synthetic)


def difficulty_sections(
    results: Results, attention: Mapping[str, Results | None], ablations: pd.DataFrame, synthetic: bool
) -> list[ReportSection]:
    """All of the report's sections on difficulty. `results` and `attention` have each scale's file."""
    if not results:
        return []
    sections = [scales_section(results, synthetic), cases_section(results, synthetic)]
    for scale, result in results.items():
        for design in ("cv", "test"):
            if design in result:
                sections.append(scale_section(scale, result, design, attention[scale], synthetic))
    if len(ablations):
        sections.append(ablation_section(ablations, results, synthetic))
    return sections
