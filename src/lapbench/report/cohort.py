"""The APMs of many cases side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lapbench.report import figures
from lapbench.report.glossary import CORRECTED, CORRECTED_TEXT, HEADLINE, NO_VERDICT, PIXEL, PIXEL_TEXT, SHARED, Term
from lapbench.report.page import ReportSection, ReportTable, with_interval

MOST_HEAT_MAPS = 24

Results = Mapping[str, Any]


def terms_of(apms: Results) -> dict[str, Term]:
    """The terms of a case's leading figures."""
    return SHARED | (CORRECTED if apms["corrected"] else PIXEL)


def table_of(
    name: str,
    title: str,
    rows: Sequence[tuple[Results, Results]],
    terms: Mapping[str, Term],
    note: str = "",
    **more: Any,
) -> ReportTable:
    """Each row is its leading cells, and the values of whichever terms it has."""
    cells = [
        {**lead, **{term.column: values[key] for key, term in terms.items() if key in values}} for lead, values in rows
    ]
    formats = {term.column: term.format for term in terms.values()} | {
        "Frames/s": ".3g",
        "Measured": ".0%",
        "In view (s)": ",.0f",
    }
    return ReportTable(name, title, pd.DataFrame(cells), formats, note, **more)


def cohort_section(
    name: str, title: str, apms: Results, heat_maps: Results, links: Mapping[str, str], synthetic: bool
) -> ReportSection:
    if not apms:
        return ReportSection(title, "There are no consecutive frames to measure motion on.", synthetic=synthetic)
    leads = {case: {"Case": case, "Frames/s": each["fps"]} for case, each in apms.items()}
    rates = {f"{each['fps'] or 0:.2g}" for each in apms.values()}
    mixed = " THE CASES HAVE DIFFERENT FRAME RATES: compare a figure only between cases at one rate." * (len(rates) > 1)
    corrected = [
        (leads[case] | {"Measured": each["coverage"]["measured_share"]}, each | each["corrected"])
        for case, each in apms.items()
        if each["corrected"]
    ]
    tables = []
    if corrected:
        terms = {key: (SHARED | CORRECTED)[key] for key in HEADLINE}
        note = f"{CORRECTED_TEXT} A dash: withheld, as the frame rate or the pictures cannot support it.{mixed}"
        tables.append(table_of(f"corrected_{name}", "Motion of the tips", corrected, terms, note, links=links))
        tables.append(table_of(f"corrected_all_{name}", "All corrected figures", corrected, CORRECTED, folded=True))
    sizes = {case: {"Frame (px)": f"{each['width']}×{each['height']}"} for case, each in apms.items()}
    pixel = [(leads[case] | sizes[case], each | each["pixel"]) for case, each in apms.items()]
    tables.append(
        table_of(f"apm_{name}", "The paper's APMs, in pixels", pixel, SHARED | PIXEL, PIXEL_TEXT + mixed, links=links)
    )
    if usage := [
        ({"Case": case, "Tool": tool, "In view (s)": values["time_in_view_s"]}, values)
        for case, each in apms.items()
        for tool, values in each["tools"].items()
    ]:
        tables.append(table_of(f"usage_{name}", "Usage time and motion by tool", usage, PIXEL, folded=True))
    maps = list(heat_maps.items())
    pictures = [
        figures.heat_maps(f"heat_maps_{name}_{page}", dict(maps[start : start + MOST_HEAT_MAPS]), synthetic)
        for page, start in enumerate(range(0, len(maps), MOST_HEAT_MAPS), 1)
    ]
    withheld = "".join(
        f" {case}: {each['corrected_reason']}"
        for case, each in apms.items()
        if "coverage" in each and not each["corrected"]
    )
    return ReportSection(title, NO_VERDICT + withheld, tables, pictures, synthetic)


def skill_section(
    number: int, basis: str, terms: Mapping[str, Term], rows: Sequence[Results], by_grade: bool, synthetic: bool
) -> ReportSection:
    table = pd.DataFrame(
        {"Figure": terms[row["name"]].column, **with_interval("Spearman's rho", row["rho"], row["interval"])}
        | {"Cases": row["cases"], "Surgeons": row["surgeons"]}
        for row in rows
    )
    note = (
        "Intervals treat each surgeon as one observation, need four of them, and hold at 95% for all rows together. "
        "A figure adds nothing unless it does better than duration alone."
    )
    text = f"Cases measured alike ({basis}){', compared within their difficulty grade' * by_grade}."
    formats = {"Spearman's rho": "+.2f", "Cases": "d", "Surgeons": "d"}
    return ReportSection(
        "Motion and skill",
        text,
        [ReportTable(f"skill_{number}", "Rank correlation with skill", table, formats, note)],
        synthetic=synthetic,
    )
