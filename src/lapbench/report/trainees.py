"""Each person's figures over time, against everybody else's on the same task or phase."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from lapbench.report.charts import Trend, trend_panel
from lapbench.report.drawing import Panel, picture
from lapbench.report.glossary import CORRECTED, NOT_RANKED, SHARED
from lapbench.report.page import Picture, ReportSection
from lapbench.report.summary import CaseSummary
from lapbench.report.table import ReportTable, with_interval
from lapbench.report.text import counted

TERMS = {
    key: (SHARED | CORRECTED)[key]
    for key in ("duration_s", "total_path_mm", "idle_share", "movements", "economy", "sparc")
}
WHOLE_CASE = "Whole case"
# What a set of cases must share to be compared.
ALIKE = ["task", "part", "basis"]
# Quartiles of fewer cases than this would say nothing.
FEWEST_OTHERS = 3
CAPTION = "Dots: this person's cases. Bars: the measurement's error. Orange: the others' median and middle half."


def _rows(summaries: Sequence[CaseSummary], cases: pd.DataFrame) -> Iterator[dict[str, object]]:
    """A row for each trusted case and each of its phases, with the comparable figures and their absolute errors."""
    known = cases.set_index("case").reindex([each.name for each in summaries], columns=["surgeon", "date", "task"])
    for summary, about in zip(summaries, known.to_dict("records"), strict=True):
        if summary.distrust or summary.figures is None:
            continue
        for part, figures in {WHOLE_CASE: summary.figures, **summary.phases}.items():
            row = {"case": summary.name, **about, "part": part, "basis": figures.basis}
            for key in TERMS:
                value = figures.values.get(key) if key in figures.comparable else None
                row[key] = np.nan if value is None else value
                row[f"{key} error"] = abs(row[key]) * figures.errors.get(key, np.nan)
            yield row


def _panels(persons: pd.DataFrame, others: pd.DataFrame) -> list[Panel]:
    panels = []
    for key, term in TERMS.items():
        known = persons[persons[key].notna()]
        peers = others[key].dropna()
        if len(known):
            quartiles = np.quantile(peers, [0.25, 0.5, 0.75]) if len(peers) >= FEWEST_OTHERS else None
            values, errors = known[[key, f"{key} error"]].to_numpy(float).T
            panels.append(trend_panel(Trend(term.column, known["date"], values, errors, quartiles, "%" in term.format)))
    return panels


def _table(rows: pd.DataFrame, links: Mapping[str, str]) -> ReportTable:
    cells = []
    for row in rows.to_dict("records"):
        line = {"Case": row["case"], "Part": row["part"], "Person": row["surgeon"], "Date": f"{row['date']:%Y-%m-%d}"}
        line["Task"] = row["task"] or None
        for key, term in TERMS.items():
            error = row[f"{key} error"]
            ends = None if np.isnan(error) else [row[key] - error, row[key] + error]
            line |= with_interval(term.column, row[key], ends)
        cells.append(line)
    formats = {term.column: term.format for term in TERMS.values()}
    note = "Below a figure is its range within the measurement's error, where that is known."
    table = pd.DataFrame(cells).dropna(axis="columns", how="all")
    return ReportTable("trainees", "Each person's cases", table, formats, note, True, links, sortable=True)


def trainees_section(
    summaries: Sequence[CaseSummary], cases: pd.DataFrame, links: Mapping[str, str], synthetic: bool
) -> ReportSection:
    """`cases` is the cases table, with `surgeon` and `date`, and perhaps `task`."""
    title = "Each person over time"
    rows = pd.DataFrame(_rows(summaries, cases))
    dated = rows.dropna(subset=["surgeon", "date"]) if len(rows) else rows
    if dated.empty:
        return ReportSection(title, "No trusted case has both a surgeon and a date.", synthetic=synthetic)
    rows = rows.assign(
        task=rows["task"].astype(object).where(rows["task"].notna(), ""), date=pd.to_datetime(rows["date"])
    )
    dated = rows.loc[dated.index].sort_values(["surgeon", "date"], kind="stable")
    alike = rows.groupby(ALIKE)
    pictures: list[Picture] = []
    for person, persons in dated.groupby("surgeon"):
        fold = f"{person}, {counted(persons['case'].nunique(), 'case')}"
        for (task, part, basis), chosen in persons.groupby(ALIKE, sort=False):
            peers = alike.get_group((task, part, basis))
            panels = _panels(chosen, peers[peers["surgeon"] != person])
            heading = f"{person}: {task}, {part}" if task else f"{person}: {part}"
            heading += f" ({basis})" if rows["basis"].nunique() > 1 else ""
            pictures.append(picture(f"trainee_{len(pictures) + 1}", heading, CAPTION, panels, synthetic, fold))
    text = (
        "Open a name to see that person's cases by date, against the other people's cases of the same task or phase. "
        "A change that is smaller than the bars may be the measurement's own. A dot with no bar has no measured "
        f"error, which does not mean that it has none. {NOT_RANKED}"
    )
    left_out = len(summaries) - dated["case"].nunique()
    if left_out:
        text += f" Not shown, as untrusted or with no surgeon or date: {counted(left_out, 'case')}."
    return ReportSection(title, text, [_table(dated, links)], pictures, synthetic)
