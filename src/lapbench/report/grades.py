"""Sections on one case's grades, and on one predictions file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lapbench.report import grade_figures
from lapbench.report.difficulty import FORMATS, SCORES_NOTE, diagnostics, differences_table, label, score_row
from lapbench.report.page import Section, Table, clock


def answer_section(
    scale: str,
    method: str,
    grades: list[int],
    probabilities: np.ndarray,
    moments_s: Sequence[Sequence[float]] | None,
    window_s: float,
    synthetic: bool,
) -> Section:
    rows = pd.DataFrame(probabilities, columns=[f"P(grade {grade})" for grade in grades])
    formats = dict.fromkeys(rows, ".2f") | {"Likeliest grade": "d"}
    rows.insert(0, "Likeliest grade", [grades[rank] for rank in probabilities.argmax(1)])
    rows.insert(0, "Seen up to", [clock(window * window_s) for window in rows.index + 1])
    if moments_s:
        rows["Moments behind it"] = [", ".join(map(clock, times)) for times in moments_s]
    title = f"{scale.title()} grade"
    text = f"{label(method)}, from the video up to each moment. It can name only the grades it was trained on."
    picture = grade_figures.answer(f"grade_{scale}", title, grades, probabilities, window_s, synthetic)
    return Section(title, text, [Table(f"grade_{scale}", title, rows, formats)], [picture], synthetic)


def file_section(scale: str, scores: Mapping[str, Any], synthetic: bool) -> Section:
    title, ours = scale.title() or "Grades", "file:Predictions"
    rows = pd.DataFrame([score_row(method, each) for method, each in (scores["controls"] | {ours: scores}).items()])
    pictures, windows = diagnostics(scale, title, {ours: scores}, synthetic)
    tables = [Table(f"scores_{scale}", f"{title}, {scores['cases']} cases", rows, FORMATS, SCORES_NOTE)]
    if "difference" in scores:
        tables.append(differences_table(f"differences_{scale}", "Minus the other file", {ours: scores["difference"]}))
    return Section(title, f"Means over {scores['runs']} runs.", [*tables, windows], pictures, synthetic)


def last_answers_section(answers: Sequence[Mapping[str, Any]]) -> Section:
    rows = pd.DataFrame(
        {"Case": each["case"], "Scale": each["scale"].title(), "Seen up to": clock(each["seen_s"])}
        | {"Likeliest grade": each["grade"], "Probability": each["probability"]}
        for each in answers
    )
    table = Table("grades", "The grade at the last window", rows, {"Likeliest grade": "d", "Probability": ".2f"})
    text = "Each case's page has its grade minute by minute."
    return Section("Difficulty", text, [table], synthetic=any(each["synthetic"] for each in answers))
