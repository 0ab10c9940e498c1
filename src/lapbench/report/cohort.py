"""The APMs of many cases side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lapbench.report import charts
from lapbench.report.drawing import png_address
from lapbench.report.glossary import (
    CORRECTED,
    CORRECTED_TEXT,
    HEADLINE,
    NO_VERDICT,
    NOT_RANKED,
    OF_ONE_INSTRUMENT,
    PER_KIND,
    PIXEL,
    PIXEL_TEXT,
    SHARED,
    Apms,
    Term,
    terms_of,
    value_and_unit,
)
from lapbench.report.page import ComparedCase, ComparedFigure, Picture, ReportSection
from lapbench.report.summary import CaseSummary
from lapbench.report.table import ReportTable, with_interval
from lapbench.report.text import counted
from lapbench.report.trust import has_figures

HEAT_MAPS_IN_A_FIGURE = 12
# Frame rates within this factor of each other count as one rate.
SAME_RATE = 1.1
MIXED_RATES = "The cases have different frame rates. Compare a figure only between cases at one rate."
NO_INTERVALS = "Too few surgeons are known to give intervals, so any of these correlations may be chance."
WITHHELD = "A dash: withheld, as the frame rate or the pictures cannot support it."
INSTRUMENT_FIGURES = ("total_path", "path_length", "path_length_mm", "velocity", "idle_share", "economy", "sparc")
LEADING_FORMATS = {"Frames/s": ".3g", "Measured": ".0%", "In view (s)": ",.0f"}

# A row's first cells by their headings, and its figures by their names.
Row = tuple[Mapping[str, object], Apms]


def table_of(name: str, title: str, rows: Sequence[Row], terms: Mapping[str, Term], note: str = "") -> ReportTable:
    """Each row has its first cells, and then the values of whichever terms it has."""
    cells = [
        {**first, **{term.column: values[key] for key, term in terms.items() if key in values}}
        for first, values in rows
    ]
    formats = {term.column: term.format for term in terms.values()} | LEADING_FORMATS
    return ReportTable(name, title, pd.DataFrame(cells), formats, note)


def instrument_names(tools: Mapping[int, str]) -> dict[int, str]:
    """From each track's tool: `hook`, or `grasper 2` where there are several."""
    labels = pd.Series(tools, dtype=object).sort_index().map(lambda tool: tool.replace("_", " "))
    numbers = labels.groupby(labels).cumcount() + 1
    is_shared = labels.duplicated(keep=False)
    return {track: f"{label} {numbers[track]}" if is_shared[track] else label for track, label in labels.items()}


def instrument_rows(apms: Apms, names: Mapping[int, str]) -> list[Row]:
    """A row for each instrument of a case that has corrected figures."""
    instruments = {int(track): values for track, values in apms["corrected"]["instruments"].items()}
    names = names or instrument_names({track: values["tool"] for track, values in instruments.items()})
    return [
        ({"Instrument": names[track], "Measured": values.get("measured_share")}, values)
        for track, values in instruments.items()
    ]


def _verdict(case: CaseSummary) -> dict[str, object]:
    """A cell for each of a case's rows, so that it stays with them in the files for a paper."""
    checks = ["not trusted"] if case.distrust else []
    checks += ["corrected"] if case.corrections else []
    return {"Figures": ", ".join(checks) or "usable"}


def _first_cells(case: CaseSummary, fps: float | None) -> dict[str, object]:
    return {"Case": case.name, **_verdict(case), "Frames/s": fps}


def _corrected_tables(name: str, cases: Sequence[CaseSummary]) -> list[ReportTable]:
    instruments = [
        ({"Case": case.name, "Instrument": first["Instrument"], **_verdict(case), **first}, values)
        for case in cases
        for first, values in instrument_rows(case.apms, case.names)
    ]
    rows = [
        (
            _first_cells(case, case.apms["followed_fps"]) | {"Measured": case.apms["coverage"]["measured_share"]},
            {**case.apms, **case.apms["corrected"]},
        )
        for case in cases
    ]
    of_one = {key: OF_ONE_INSTRUMENT[key] for key in INSTRUMENT_FIGURES}
    of_all = {key: (SHARED | CORRECTED)[key] for key in HEADLINE}
    note = f"{CORRECTED_TEXT} Measured is the share of the time in view that could be measured. {WITHHELD}"
    return [
        table_of(f"instruments_{name}", "Each instrument", instruments, of_one, note),
        table_of(f"corrected_{name}", "Each case", rows, of_all, f"{PER_KIND} {NOT_RANKED}"),
        replace(table_of(f"corrected_all_{name}", "All figures of the tips", rows, CORRECTED), folded=True),
    ]


def _pixel_tables(name: str, cases: Sequence[CaseSummary]) -> list[ReportTable]:
    rows = [
        (
            _first_cells(case, case.apms["fps"]) | {"Frame (px)": f"{case.apms['width']}×{case.apms['height']}"},
            {**case.apms, **case.apms["pixel"]},
        )
        for case in cases
    ]
    usage = [
        ({"Case": case.name, "Tool": tool, **_verdict(case), "In view (s)": values["time_in_view_s"]}, values)
        for case in cases
        for tool, values in case.apms["tools"].items()
    ]
    by_tool = PIXEL | {"total_path": PIXEL["total_path"]._replace(label="Path of all of this kind")}
    note = f"{PIXEL_TEXT} {PER_KIND}"
    return [
        table_of(f"apm_{name}", "The paper's APMs, in pixels", rows, SHARED | PIXEL, note),
        replace(table_of(f"usage_{name}", "Usage time and motion by tool", usage, by_tool), folded=True),
    ]


def _hottest(cases: Sequence[CaseSummary]) -> float:
    return max(float(case.heat_map.max()) for case in cases)


def _heat_maps(name: str, cases: Sequence[CaseSummary], synthetic: bool) -> list[Picture]:
    pictures = []
    most = _hottest(cases)
    for number, start in enumerate(range(0, len(cases), HEAT_MAPS_IN_A_FIGURE), 1):
        maps = {case.name: case.heat_map for case in cases[start : start + HEAT_MAPS_IN_A_FIGURE]}
        fold = "Heat maps of the cases" if len(cases) > HEAT_MAPS_IN_A_FIGURE else ""
        pictures.append(charts.heat_maps(f"heat_maps_{name}_{number}", maps, most, synthetic, fold))
    return pictures


def cohort_section(
    name: str, title: str, cases: Sequence[CaseSummary], links: Mapping[str, str], synthetic: bool
) -> ReportSection:
    """Tables that sort, with the cases that cannot be trusted marked and last. `name` goes into the files' names."""
    if not cases:
        return ReportSection(title, "There are no consecutive frames to measure motion on.", synthetic=synthetic)
    untrusted = {case.name: case.distrust for case in cases if case.distrust}
    measured = sorted((case for case in cases if has_figures(case.apms)), key=lambda case: bool(case.distrust))
    corrected = [case for case in measured if case.apms["corrected"]]
    tables = _corrected_tables(name, corrected) if corrected else []
    tables += _pixel_tables(name, measured) if measured else []
    tables = [replace(table, links=links, sortable=True, marked=list(untrusted)) for table in tables]
    warnings = []
    if untrusted:
        reasons = pd.DataFrame({"Case": list(untrusted), "Why": list(untrusted.values())})
        tables.insert(0, ReportTable(f"untrusted_{name}", "Cases that cannot be trusted", reasons, links=links))
        warnings.append(
            f"{len(untrusted)} of {counted(len(cases), 'case')} cannot be trusted. Such a case is marked ⚠, and "
            "counts in no rank, trend or correlation."
        )
    rates = [case.apms["fps"] for case in measured if case.apms["fps"] and not case.distrust]
    if rates and max(rates) > SAME_RATE * min(rates):
        warnings.append(MIXED_RATES)
    pictures = _heat_maps(name, measured, synthetic) if measured else []
    text = f"{NO_VERDICT} Click a column's heading to sort by it." if measured else ""
    return ReportSection(title, text, tables, pictures, synthetic, warnings=warnings)


def _compared(case: CaseSummary, most: float) -> ComparedCase:
    assert case.figures
    terms = terms_of(case.apms)
    figures = []
    for key in HEADLINE:
        value = case.figures.values.get(key)
        if key in terms and value is not None:
            text, unit = value_and_unit(key, terms[key], value)
            error = case.figures.errors.get(key)
            text += "" if error is None else f" ± {error:.0%}"
            label = terms[key].label if key == "duration_s" else terms[key]._replace(unit=unit).column
            figures.append((label, ComparedFigure(text, value, error, key in case.figures.comparable)))
    warning = f"{case.name} cannot be trusted. {case.distrust}" if case.distrust else ""
    heat_map = png_address(charts.heat_image(case.heat_map, most))
    return ComparedCase(case.name, case.figures.basis, warning, figures, heat_map)


def comparison_section(cases: Sequence[CaseSummary], synthetic: bool) -> ReportSection:
    """Lets the reader set any two of these cases, which all have figures, side by side."""
    most = _hottest(cases)
    compared = [_compared(case, most) for case in sorted(cases, key=lambda case: bool(case.distrust))]
    text = f"± is the measurement's error, where it is known. {NOT_RANKED}"
    return ReportSection("Two cases side by side", text, synthetic=synthetic, comparison=compared)


def skill_section(
    number: int,
    basis: str,
    terms: Mapping[str, Term],
    rows: Sequence[Mapping[str, Any]],
    by_grade: bool,
    synthetic: bool,
) -> ReportSection:
    """`rows` are the correlations of the trusted cases that were measured on one `basis`."""
    cells = pd.DataFrame(
        {
            "Figure": terms[row["name"]].column,
            **with_interval("Spearman's rho", row["rho"], row["interval"]),
            "Cases": row["cases"],
            "Surgeons": row["surgeons"],
        }
        for row in rows
    )
    note = (
        "Intervals need a surgeon column, with four surgeons or more. They treat each surgeon as one observation, and "
        f"hold at 95% for all rows together. A figure adds nothing unless it does better than duration. {NOT_RANKED}"
    )
    within = ", compared within their difficulty grade" if by_grade else ""
    formats = {"Spearman's rho": "+.2f", "Cases": "d", "Surgeons": "d"}
    table = ReportTable(f"skill_{number}", "Rank correlation with skill", cells, formats, note)
    text = f"Trusted cases that were measured alike ({basis}){within}."
    warnings = [] if any(row["interval"] for row in rows) else [NO_INTERVALS]
    return ReportSection("Motion and skill", text, [table], synthetic=synthetic, warnings=warnings)
