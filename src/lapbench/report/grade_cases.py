"""The report's sections on the graded cases: their grades, their raters and their phases."""

import pandas as pd

from lapbench.report import grade_figures
from lapbench.report.grade_names import Results, grade_name, scale_title
from lapbench.report.page import ReportSection, ReportTable

PARTS = {"train": "Training", "val": "Validation", "test": "Test", "rare": "Dropped as too rare"}


def _counts(results: Results) -> pd.DataFrame:
    counts = pd.concat(
        pd.DataFrame(result["counts"]).assign(Scale=scale_title(scale)) for scale, result in results.items()
    )
    rows = counts.pivot_table("cases", ["Scale", "grade"], "part", "sum", fill_value=0, sort=False)
    return rows.reindex(columns=list(PARTS), fill_value=0).rename(columns=PARTS).rename_axis(["Scale", "Grade"])


def _cases_text(results: Results) -> str:
    sentences = []
    rated = {scale: result for scale, result in results.items() if result["raters"]}
    if rated:
        counts = ", ".join(f"{result['no_majority']} on {scale_title(scale)}" for scale, result in rated.items())
        sentences.append(f"Cases with no majority among the raters, which take the median grade: {counts}.")
    for scale, result in results.items():
        if result["outcome"]:
            grades = sorted({row["grade"] for row in result["counts"]})
            names = "; ".join(f"{grade} is {grade_name(grade, result['outcome'])}" for grade in grades)
            sentences.append(f"{scale_title(scale)}: grade {names}.")
            if "cuts" in result["outcome"]:
                sentences.append("These are the single split's cuts. Each fold takes its own from its training cases.")
    short = next(iter(results.values()))["short_cases"]
    if short:
        listed = ", ".join(f"{case} (frames.w_max {count} would admit it)" for case, count in short.items())
        sentences.append(f"Left out for ending before the last window: {listed}.")
    return " ".join(sentences)


def _rater_tables(results: Results) -> list[ReportTable]:
    raters = {scale_title(scale): result["raters"] for scale, result in results.items() if result["raters"]}
    if not raters:
        return []
    rows = pd.DataFrame(
        {
            "Scale": scale,
            "Cases": each["cases"],
            "Same grade": each["exact"],
            "Kappa": each["kappa"],
            "QWK": each["qwk"],
            "Raters' mean grades": ", ".join(f"{mean:.2f}" for mean in each["rater_means"]),
            "Mean vote": each["vote_mean"],
        }
        for scale, each in raters.items()
    )
    formats = {"Cases": "d", "Same grade": ".0%", "Kappa": ".3f", "QWK": ".3f", "Mean vote": ".2f"}
    note = "Means over the pairs of raters. Kappa is Cohen's, unweighted: it counts every disagreement alike."
    tables = [ReportTable("rater_agreement", "Agreement between raters, on all graded cases", rows, formats, note)]
    listed = pd.DataFrame(
        {
            "Scale": scale,
            "Case": row["case"],
            "Grades given": ", ".join(map(str, row["grades"])),
            "Grade used": row["vote"],
            "Majority": "yes" if row["majority"] else "no",
        }
        for scale, each in raters.items()
        for row in each["disagreements"]
    )
    if len(listed):
        note = "The widest come first. work/splits/SCALE-disagreements.csv has them by video and rater, to be settled."
        title = "Cases on which the raters differ"
        tables.append(ReportTable("disagreements", title, listed, {"Grade used": "d"}, note, folded=True))
    return tables


def _phase_table(scale: str, result: Results) -> ReportTable:
    rows = []
    for phase in result["phases"]:
        row = {"Phase": scale_title(phase["phase"])}
        by_grade = zip(phase["grades"], phase["cases"], phase["means"], phase["deviations"], strict=True)
        for grade, cases, mean, deviation in by_grade:
            name = grade_name(grade, result["outcome"]).capitalize()
            row[f"{name} ({cases} cases)"] = f"{mean:.1f} ± {deviation:.1f}"
        rows.append(row | {"p": phase["p_value"]})
    note = (
        "Mean ± standard deviation. p is from the Kruskal-Wallis test, and is not corrected for the number of phases."
    )
    if result["outcome"] and result["outcome"]["kind"] == "length":
        note += " The grades are cut from the whole length, so the table shows only where the extra time goes."
    title = f"{scale_title(scale)}: minutes in each phase, by grade"
    return ReportTable(f"phases_{scale}", title, pd.DataFrame(rows), {"p": ".2g"}, note)


def cases_section(results: Results, synthetic: bool) -> ReportSection:
    """`results` has each scale's results file."""
    counts = _counts(results)
    formats = dict.fromkeys(["Grade", *PARTS.values()], "d")
    tables = [ReportTable("splits", "Cases by grade", counts.reset_index(), formats, folded=True)]
    tables += _rater_tables(results)
    tables += [_phase_table(scale, result) for scale, result in results.items() if result["phases"]]
    picture = grade_figures.distributions(counts, synthetic)
    return ReportSection("Graded cases", _cases_text(results), tables, [picture], synthetic)
