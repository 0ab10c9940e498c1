"""Writes a page for each case and one for the cohort, from the cases' stored results and the corrections."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import pandas as pd

from lapbench.analysis.corrections import CHECKED, Corrected, Correction, apply_corrections, corrections_in
from lapbench.analysis.doubts import ReviewParams
from lapbench.analysis.store import GRADES, MOTION, GradesRecord, MotionRecord, Record, StoredMotion
from lapbench.analysis.views import motion_view
from lapbench.core.errors import some
from lapbench.core.files import digest_files, write_json
from lapbench.core.outputs import HIDDEN
from lapbench.data.boxes import write_boxes
from lapbench.motion.skill import correlations
from lapbench.report.case import corrections_section, overview_section
from lapbench.report.cohort import cohort_section, comparison_section, skill_section
from lapbench.report.glossary import terms_of
from lapbench.report.page import ReportSection, write_page
from lapbench.report.provenance import Provenance
from lapbench.report.summary import CaseSummary
from lapbench.report.table import Rows
from lapbench.report.text import counted
from lapbench.report.trainees import trainees_section
from lapbench.report.trust import TrustParams

if TYPE_CHECKING:
    from lapbench.study.workspace import Workspace

COHORT = f"{HIDDEN}/cohort.json"
RESERVED = {"", "index.html", "tables", "figures", "corrections.csv", "marks.csv", HIDDEN.strip(".")}
# The only columns of the cases table that the pages use, and so the only ones that are kept with them.
CASE_COLUMNS = ["case", "skill", "surgeon", "grade", "date", "task"]


class Cohort(Record):
    """All that the pages are made from, besides the cases' own folders and the corrections."""

    folders: dict[str, str]
    notes: list[str]
    cases: Rows
    trust: TrustParams
    review: ReviewParams
    corrections: str = ""
    """What `corrections_digest` gave when the pages were written."""


def corrections_digest(out: Path) -> str:
    """Changes with the corrections of an analysis. Empty while there is no table of them."""
    path = corrections_in(out).path
    return digest_files([path]) if path.is_file() else ""


def folders_in(out: Path) -> dict[str, str]:
    """Each case's folder name, as the last run in `out` gave them."""
    return Cohort.load(out / COHORT).folders if (out / COHORT).is_file() else {}


def case_folders(cases: Iterable[str], taken: Mapping[str, str] | None = None) -> dict[str, str]:
    """A folder name for each case that any file system can tell from the others. Those in `taken` keep theirs."""
    folders = dict(taken or {})
    used = RESERVED | {name.lower().strip(". ") for name in folders.values()}
    cases = list(cases)
    for case in cases:
        if case not in folders:
            name = case.translate(dict.fromkeys(map(ord, '/\\<>:"|?*'), "_"))
            while name.lower().strip(". ") in used:
                name = f"_{name}"
            used.add(name.lower().strip(". "))
            folders[case] = name
    return {case: folders[case] for case in cases}


@dataclass(frozen=True)
class CasePage:
    """One case, ready to be written but for its rank among the others."""

    name: str
    synthetic: bool
    provenance: Provenance
    notes: list[str]
    sections: list[ReportSection]
    summary: CaseSummary | None
    last_answers: list[dict[str, object]]


def _corrected_motion(
    folder: Path, staging: Path, record: MotionRecord, corrections: list[Correction], params: ReviewParams
) -> tuple[MotionRecord, Corrected]:
    """Measures the corrected tracks, and writes them and their APMs beside the untouched ones."""
    stored = StoredMotion.load(folder, record)
    corrected = apply_corrections(stored.tracks, corrections)
    measured = stored.measure(corrected.tracks, corrected.excluded_s, by_phase=True)
    write_boxes(staging / "tracks-reviewed.csv", corrected.tracks.drop(columns=CHECKED))
    apms = measured.apms | {"corrections": len(corrected.applied)}
    write_json(staging / "apm-reviewed.json", {record.footage.case: apms})
    view = motion_view(corrected.tracks, measured, params, record.has_overlay)
    return record.model_copy(update={"view": view}), corrected


def _case_page(case: str, folder: Path, staging: Path, corrections: list[Correction], cohort: Cohort) -> CasePage:
    notes: list[str] = []
    sections: list[ReportSection] = []
    provenances = []
    summary = None
    if (folder / MOTION).is_file():
        record = MotionRecord.load(folder / MOTION)
        applied = []
        if corrections:
            record, corrected = _corrected_motion(folder, staging, record, corrections, cohort.review)
            applied = [each.sentence() for each in corrected.applied]
            unmatched = [each.sentence() for each in corrected.unmatched]
            sections.append(corrections_section(applied, unmatched, record.has_overlay, record.footage.synthetic))
        if applied:
            notes.append(
                f"This case was corrected in a review. Its figures include {counted(len(applied), 'correction')}."
            )
        summary = record.view.summary(case, cohort.trust, len(applied))
        sections = [*record.view.sections, *sections]
        provenances.append(record.provenance)
    last_answers = []
    if (folder / GRADES).is_file():
        grades = GradesRecord.load(folder / GRADES)
        sections += grades.sections
        last_answers = grades.last_answers
        provenances.append(grades.provenance)
    synthetic = any(section.synthetic for section in sections)
    return CasePage(case, synthetic, Provenance.joined(provenances), notes, sections, summary, last_answers)


def _trusted_figures(summaries: Sequence[CaseSummary]) -> dict[str, pd.DataFrame]:
    """For each basis, the figures of the trusted cases that were measured on it, with a row for each case."""
    by_basis: dict[str, dict[str, Mapping[str, float | None]]] = {}
    for summary in summaries:
        if summary.figures and not summary.distrust:
            by_basis.setdefault(summary.figures.basis, {})[summary.name] = summary.figures.values
    return {basis: pd.DataFrame(cases, dtype=float).T for basis, cases in by_basis.items()}


def _peers(summary: CaseSummary, trusted: Mapping[str, pd.DataFrame], cases: pd.DataFrame) -> dict[str, np.ndarray]:
    """By figure, the values of the other trusted cases that were measured alike, on the same task."""
    if summary.figures is None or summary.figures.basis not in trusted:
        return {}
    others = trusted[summary.figures.basis].drop(summary.name, errors="ignore")
    if "task" in cases:
        tasks = cases.set_index("case")["task"].dropna().to_dict()
        others = others.loc[[tasks.get(case) == tasks.get(summary.name) for case in others.index]]
    return dict(zip(others.columns, others.to_numpy().T, strict=True))


def _cohort_sections(
    pages: Sequence[CasePage], trusted: Mapping[str, pd.DataFrame], cases: pd.DataFrame, links: Mapping[str, str]
) -> list[ReportSection]:
    synthetic = any(page.synthetic for page in pages)
    summaries = {page.name: page.summary for page in pages if page.summary}
    with_figures = [summary for summary in summaries.values() if summary.figures]
    sections = []
    if summaries:
        sections.append(cohort_section("cohort", "Instrument motion", list(summaries.values()), links, synthetic))
    if len(with_figures) > 1:
        sections.append(comparison_section(with_figures, synthetic))
    if summaries and "surgeon" in cases and "date" in cases:
        sections.append(trainees_section(list(summaries.values()), cases, links, synthetic))
    if "skill" in cases:
        for number, (basis, figures) in enumerate(trusted.items(), 1):
            terms = terms_of(summaries[figures.index[0]].apms)
            rows = correlations(figures.filter(list(terms)), cases.set_index("case"))
            if rows:
                sections.append(skill_section(number, basis, terms, rows, "grade" in cases, synthetic))
    last_answers = [answer for page in pages for answer in page.last_answers]
    if last_answers:
        from lapbench.report.grades import last_answers_section  # It imports matplotlib, which is slow.

        sections.append(last_answers_section(last_answers, links))
    return sections


def write_cohort(source: Path, staging: Path, cohort: Cohort) -> None:
    """Reads the results under `source`, and writes all pages, with their tables and figures, under `staging`."""
    cohort.model_copy(update={"corrections": corrections_digest(source)}).save(staging / COHORT)
    corrections: dict[str, list[Correction]] = {}
    for correction in corrections_in(source).read():
        corrections.setdefault(correction.case, []).append(correction)
    pages = [
        _case_page(case, source / name, staging / name, corrections.get(case, []), cohort)
        for case, name in cohort.folders.items()
        if (source / name / MOTION).is_file() or (source / name / GRADES).is_file()
    ]
    trusted = _trusted_figures([page.summary for page in pages if page.summary])
    for page in pages:
        sections = page.sections
        if page.summary:
            peers = _peers(page.summary, trusted, cohort.cases)
            sections = [overview_section(page.summary, peers, page.synthetic), *sections]
        path = staging / cohort.folders[page.name] / "index.html"
        write_page(
            path,
            page.name,
            page.notes,
            sections,
            page.synthetic,
            provenance=page.provenance,
            back="../index.html",
            with_files=True,
        )

    notes = list(cohort.notes)
    corrected = [page.name for page in pages if page.summary and page.summary.corrections]
    if corrected:
        notes.append(f"Corrected in a review: {some(corrected)}.")
    strangers = sorted(set(corrections) - {page.name for page in pages if page.summary})
    if strangers:
        notes.append(f"corrections.csv names {some(strangers)}, whose motion is not part of this analysis.")
    links = {page.name: f"{quote(cohort.folders[page.name])}/index.html" for page in pages}
    write_page(
        staging / "index.html",
        "lapbench analysis",
        notes,
        _cohort_sections(pages, trusted, cohort.cases, links),
        any(page.synthetic for page in pages),
        provenance=Provenance.joined(page.provenance for page in pages),
        links=links,
        with_files=True,
    )


def write_pages(
    source: Path,
    staging: Path,
    folders: Mapping[str, str],
    notes: list[str],
    cases: pd.DataFrame,
    workspace: "Workspace",
) -> None:
    """As `write_cohort`. `folders` names each case's folder, and `cases` is the cases table."""
    known = cases[cases["case"].isin(list(folders))].filter(CASE_COLUMNS)
    if "date" in known:
        known = known.assign(date=pd.to_datetime(known["date"]).dt.strftime("%Y-%m-%dT%H:%M:%S"))
    cohort = Cohort(
        folders=dict(folders),
        notes=notes,
        cases=known,
        trust=workspace.params.read("trust", TrustParams),
        review=workspace.params.read("review", ReviewParams),
    )
    write_cohort(source, staging, cohort)
