"""The difficulty part of the benchmark's report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lapbench.report import figures
from lapbench.report.page import Section, Table

METHODS = {
    "rater_vote": "Rater against the vote",
    "rater_rater": "Rater against rater",
    "random": "Random logits",
    "majority": "Control: commonest grade",
    "dice": "Control: confident dice roll",
    "in_turn": "Control: each grade in turn",
    "g": "SurgPrOD (G)",
    "gl": "SurgPrOD (GL)",
    "gl_sca": "SurgPrOD (GL-SCA)",
}
SCORES = {"top1": "Top-1", "f1": "F1", "qwk": "QWK", "mean_es": "meanES", "settle": "Settle"}
FORMATS = dict.fromkeys(SCORES.values(), ".3f")
AXES = {"t": "t, frames in a snapshot", "k": "k, local snapshots", "sca_blocks": "SCA blocks"}

Results = Mapping[str, Any]


def _scores(values: Mapping[str, float | None]) -> dict[str, float | None]:
    return {label: values.get(name) for name, label in SCORES.items()}


def headline_variant(result: Results) -> str:
    return list(result["val"]["by_window"])[-1]


def by_window(results: Results, part: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"panel": scale.title(), "method": METHODS[variant], "window": window, **scores}
        for scale, result in results.items()
        for variant, windows in result[part]["by_window"].items()
        for window, scores in enumerate(windows, 1)
    )


def _score_table(results: Results) -> Table:
    rows = [
        {"Scale": scale.title(), "Method": METHODS[method], **_scores(values), "Cases": result["test"]["cases"]}
        for scale, result in results.items()
        for method, values in result["test"]["scores"].items()
    ]
    tau = next(iter(results.values()))["tau"]
    note = (
        f"meanES is at τ = {tau}. A confident wrong answer costs it nothing, so read it beside the controls, which "
        "never see the video. Settle is the share of windows from which on the grade stays right. One split and one "
        "seed: with this few cases, small differences mean little."
    )
    return Table("difficulty", "Difficulty on the test cases", pd.DataFrame(rows), FORMATS | {"Cases": "d"}, note)


def _split_table(results: Results) -> Table:
    parts = {"train": "Training", "val": "Validation", "test": "Test", "rare": "Dropped as too rare"}
    counts = pd.concat(pd.DataFrame(result["counts"]).assign(Scale=scale.title()) for scale, result in results.items())
    rows = counts.pivot_table("cases", ["Scale", "grade"], "part", "sum", fill_value=0, sort=False)
    rows = rows.reindex(columns=list(parts), fill_value=0).rename(columns=parts).reset_index()
    split_votes = ", ".join(f"{result['no_majority']} on {scale.title()}" for scale, result in results.items())
    note = f"Cases with no majority among the raters, which take the median grade: {split_votes}."
    if short := next(iter(results.values()))["short_cases"]:
        listed = ", ".join(f"{case} ({count} windows)" for case, count in short.items())
        note += f" Left out for ending before the last window: {listed}."
    formats = dict.fromkeys(["Grade", *parts.values()], "d")
    return Table("splits", "Cases by grade", rows.rename(columns={"grade": "Grade"}), formats, note)


def difficulty_section(results: Results, synthetic: bool) -> Section:
    windows = by_window(results, "test")
    labels = ("window", "top-1 accuracy")
    picture = figures.lines("by_window", "Test accuracy by window", windows, "window", "top1", labels, synthetic)
    text = (
        "SurgPrOD names an operation's grade from the video up to each window. G uses the global snapshot, GL adds "
        "local ones, and GL-SCA lets those attend to each other."
    )
    return Section("Operative difficulty", text, [_score_table(results), _split_table(results)], [picture], synthetic)


def ablation_section(ablations: pd.DataFrame, synthetic: bool) -> Section:
    """`ablations` has a row for each scale, axis and value."""
    rows = [
        {"Scale": row["scale"].title(), "Setting": row["axis"], "Value": row["value"], **_scores(row)}
        for row in ablations.to_dict("records")
    ]
    table = Table("ablations", "Ablations on the validation cases", pd.DataFrame(rows), FORMATS | {"Value": "d"})
    points = ablations.assign(panel=ablations["axis"].map(AXES), method=ablations["scale"].str.title())
    picture = figures.lines("ablations", "Validation QWK", points, "value", "qwk", ("", "QWK"), synthetic)
    text = (
        "One setting is varied at a time. These are choices, so they are scored on the validation cases, which also "
        "pick each model's epoch and so flatter it."
    )
    return Section("Ablations", text, [table], [picture], synthetic)


def grade_table(case: str, scale: str, grades: list[int], probabilities: Any, window_s: float) -> Table:
    """One case's grade at each window, for `analyze`."""
    rows = pd.DataFrame(probabilities, columns=[f"P(grade {grade})" for grade in grades])
    formats = dict.fromkeys(rows, ".2f") | {"Minutes seen": ".3g", "Likeliest grade": "d"}
    rows.insert(0, "Likeliest grade", [grades[rank] for rank in probabilities.argmax(1)])
    rows.insert(0, "Minutes seen", (rows.index + 1) * window_s / 60)
    return Table(f"{case}_{scale}", f"{scale.title()} grade", rows, formats)
