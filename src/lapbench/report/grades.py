"""Sections on one case's grades and on one predictions file, and the page that `watch` keeps up to date."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lapbench.report import grade_figures
from lapbench.report.difficulty import diagnostics, differences_table
from lapbench.report.grade_names import FORMATS, SCORES_NOTE, Outcome, grade_name, label, scale_title, score_row
from lapbench.report.page import ReportSection, ReportTable, clock, templates
from lapbench.report.provenance import Provenance, running_code
from lapbench.report.terms import first_uses


def answer_section(
    scale: str, method: str, inputs: str, outcome: Outcome, answers: pd.DataFrame, synthetic: bool
) -> ReportSection:
    """One case on one scale. `answers` has its rows of `grades.csv`, with `moments_s` as lists."""
    answers = answers.dropna(axis=1, how="all").reset_index(drop=True)
    grades = sorted(int(column.removeprefix("p_")) for column in answers.filter(regex="^p_"))
    probabilities = answers[[f"p_{grade}" for grade in grades]].to_numpy()
    names = [grade_name(grade, outcome) for grade in grades]
    rows = pd.DataFrame({"Seen up to": answers["time_s"].map(clock), "Likeliest grade": answers["grade"]})
    formats = {f"P({name})": ".2f" for name in names}
    rows[list(formats)] = probabilities
    if outcome:
        rows["Likeliest grade"] = [grade_name(grade, outcome) for grade in answers["grade"]]
    else:
        formats["Likeliest grade"] = "d"
    if outcome and "estimate" in answers:
        column = f"Estimate ({outcome['unit']})"
        rows[[column, f"{column} low", f"{column} high"]] = answers[["estimate", "low", "high"]].to_numpy()
        formats[column] = ".1f"
    if answers["moments_s"].map(len).any():
        rows["Moments behind it"] = [", ".join(map(clock, times)) for times in answers["moments_s"]]
    title = scale_title(scale) if outcome else f"{scale_title(scale)} grade"
    last = grades.index(answers["grade"].iloc[-1])
    text = (
        f"At {rows['Seen up to'].iloc[-1]}, the likeliest answer is {names[last]}, with probability "
        f"{probabilities[-1, last]:.0%}.\n\n"
        f"{label(method)}, from the {inputs} up to each moment. It can name only the grades it was trained on."
    )
    picture = grade_figures.answer(f"grade_{scale}", title, names, probabilities, answers["time_s"], synthetic)
    return ReportSection(title, text, [ReportTable(f"grade_{scale}", title, rows, formats)], [picture], synthetic)


def file_section(scale: str, scores: Mapping[str, Any], synthetic: bool) -> ReportSection:
    """What `score grades` gives for one scale."""
    title = scale_title(scale) or "Grades"
    method = "file:Predictions"
    rows = pd.DataFrame(
        [score_row(label(name), each) for name, each in (scores["controls"] | {method: scores}).items()]
    )
    pictures, windows = diagnostics(scale, title, {label(method): scores}, synthetic)
    tables = [ReportTable(f"scores_{scale}", f"{title}, {scores['cases']} cases", rows, FORMATS, SCORES_NOTE)]
    if "difference" in scores:
        difference = {label(method): scores["difference"]}
        tables.append(differences_table(f"differences_{scale}", "Minus the other file", difference))
    return ReportSection(title, f"Means over {scores['runs']} runs.", [*tables, windows], pictures, synthetic)


def last_answers_section(answers: Sequence[Mapping[str, Any]], links: Mapping[str, str]) -> ReportSection:
    """Each case's last answer on each scale. `links` lead to the cases' pages."""
    rows = pd.DataFrame(
        {
            "Case": each["case"],
            "Scale": scale_title(each["scale"]),
            "Seen up to": clock(each["seen_s"]),
            "Likeliest grade": each["name"].removeprefix("grade "),
            "Probability": each["probability"],
        }
        for each in answers
    )
    table = ReportTable(
        "grades", "The grade at the last window", rows, {"Probability": ".2f"}, links=links, sortable=True
    )
    text = "Each case's page has its grade after every window."
    return ReportSection("Difficulty", text, [table], synthetic=any(each["synthetic"] for each in answers))


def watch_page(
    lines: Sequence[Mapping[str, Any]],
    outcomes: Mapping[str, Outcome],
    going_on: bool,
    provenance: Provenance | None = None,
) -> str:
    """The HTML for the lines that `watch` has given so far. While it is going on, the page reloads itself."""
    scales: dict[str, list[dict[str, str]]] = {}
    for line in lines:
        outcome = outcomes[line["scale"]]
        answer = grade_name(line["grade"], outcome).capitalize()
        if outcome and "estimate" in line:
            answer += f" (about {line['estimate']:.3g}; {line['low']:.3g} to {line['high']:.3g})"
        probability = line[f"p_{line['grade']}"]
        row = {"seen": clock(line["time_s"]), "answer": answer, "probability": f"{probability:.0%}"}
        scales.setdefault(scale_title(line["scale"]), []).insert(0, row)
    template = templates().get_template("watch.html")
    return template.render(
        case=lines[0]["case"] if lines else None,
        scales=scales,
        terms=first_uses([" ".join(scales)])[0],
        going_on=going_on,
        synthetic=any(line["synthetic"] for line in lines),
        updated=time.strftime("%H:%M:%S"),
        code=running_code(),
        provenance=provenance,
    )
