"""The difficulty part of the benchmark's report."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from lapbench.report import figures, grade_figures
from lapbench.report.page import Picture, Section, Table, with_interval

METHODS = {
    "rater_vote": "Rater against the vote",
    "rater_rater": "Rater against rater",
    "random": "Random logits",
    "majority": "Control: commonest grade",
    "frequencies": "Control: grade frequencies",
    "dice": "Control: confident dice roll",
    "in_turn": "Control: each grade in turn",
    "linear": "Control: linear, mean feature",
    "max_pool": "Control: max-pool, ordinal",
    "baseline:videomae_s": "ViT-S, VideoMAE (GL-SCA)",
    "baseline:endovit": "EndoViT (GL-SCA)",
    "g": "SurgPrOD (G)",
    "gl": "SurgPrOD (GL)",
    "gl_sca": "SurgPrOD (GL-SCA)",
    "evidence": "Evidence model",
    "oracle": "Oracle: knows the findings shown",
}
KINDS = {"baseline": "{} (GL-SCA)", "plugin": "{} (class)", "file": "{} (file, causality unchecked)"}
SCORES = {"top1": "Top-1", "f1": "F1", "qwk": "QWK", "mean_es": "meanES", "settle": "Settle", "log_loss": "Log loss"}
FORMATS = dict.fromkeys([*SCORES.values(), "ECE"], ".3f") | {"τ": "g", "Memory (MB)": ",.0f"}
DESIGNS = {"test": "single split", "cv": "cross-validation"}
AXES = {"t": "t, frames in a snapshot", "k": "k, local snapshots", "sca_blocks": "SCA blocks"}
SCORES_NOTE = (
    "Below each score is its 95% interval over cases. A confident wrong answer costs meanES nothing, so read it beside "
    "the controls. Settle is the share of windows from which on the grade stays right. ECE is the calibration error. "
    "Memory is the peak held by tensors in a training step."
)
DIFFERENCES_NOTE = (
    "An interval that holds 0 means that these cases cannot tell the two apart. Intervals cover the choice of cases, "
    "not that of training cases, hospital or seed, and are not corrected for the number of comparisons."
)

Results = Mapping[str, Any]


def label(method: str) -> str:
    kind, _, name = method.partition(":")
    return METHODS.get(method) or KINDS.get(kind, method).format(name)


def score_cells(values: Results) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, column in SCORES.items():
        cells |= with_interval(column, values.get(name), values.get("intervals", {}).get(name))
    return cells


def score_row(method: str, values: Results) -> dict[str, Any]:
    return {"Method": label(method), **score_cells(values), "ECE": values.get("ece"), "τ": values.get("tau")}


def verdict(difference: Results) -> str:
    if (ends := difference["intervals"]["qwk"]) is None:
        return "undefined"
    return "better" if ends[0] > 0 else "worse" if ends[1] < 0 else "not told apart"


def differences_table(name: str, title: str, differences: Results) -> Table:
    rows = [
        {"Method": label(method), **score_cells(each), "On QWK": verdict(each)} for method, each in differences.items()
    ]
    return Table(name, title, pd.DataFrame(rows), dict.fromkeys(SCORES.values(), "+.3f"), DIFFERENCES_NOTE)


def by_window(scores: Results, panel: str) -> pd.DataFrame:
    return pd.DataFrame(
        {"panel": panel, "method": label(method), **row} for method, each in scores.items() for row in each["by_window"]
    )


def diagnostics(name: str, title: str, scores: Results, synthetic: bool) -> tuple[list[Picture], Table]:
    """Accuracy by window, reliability and confusions of the methods in `scores`."""
    windows, named = by_window(scores, title), {label(method): each for method, each in scores.items()}
    columns = {"method": "Method", "window": "Window", "cases": "Cases"} | SCORES
    rows = windows.drop(columns="panel").rename(columns=columns)
    table = Table(
        f"by_window_{name}", f"{title}: by window", rows, FORMATS | {"Window": "d", "Cases": "d"}, folded=True
    )
    return [
        grade_figures.curves(f"curves_{name}", title, named, synthetic),
        grade_figures.confusions(f"confusions_{name}", f"{title}: answers by true grade", named, synthetic),
    ], table


def _scores_table(name: str, title: str, result: Results, design: str) -> Table:
    scores, about = result[design]["scores"], result["about"]
    # The paper's baselines have their rows even where they were not run.
    listed = [*(method for method in METHODS if method in {*scores, *about} or ":" in method), *about]
    rows = []
    for method in dict.fromkeys(listed):
        own = about.get(method, {"not_run": "not among baselines in params.yaml"})
        row = score_row(method, scores.get(method, {})) | {"Memory (MB)": own.get("peak_bytes", float("nan")) / 1e6}
        if method not in scores:
            row["Method"] += f". Not run: {own.get('not_run', 'the file has no such predictions')}"
        rows.append(row)
    return Table(
        f"difficulty_{name}", f"{title}, {result[design]['cases']} cases", pd.DataFrame(rows), FORMATS, SCORES_NOTE
    )


def _gap_text(gap: Results, headline: str) -> str:
    if gap["closed"] is None or not (ends := gap["past_halfway"]["intervals"]["qwk"]):
        return ""
    return (
        f" The evidence model closes {gap['closed']:.0%} of the QWK gap between {headline} and the oracle: it is "
        f"{gap['past_halfway']['qwk']:+.3f} from halfway (95% interval {ends[0]:+.3f} to {ends[1]:+.3f})."
    )


def scale_section(scale: str, result: Results, design: str, attention: Results | None, synthetic: bool) -> Section:
    own, name, title = result[design], f"{scale}_{design}", f"{scale.title()}, {DESIGNS[design]}"
    headline = label(result["headline"])
    drawn = {method: each for method, each in own["scores"].items() if method in own["timelines"]}
    pictures, windows = diagnostics(name, title, drawn, synthetic)
    timelines = {label(method): own["timelines"][method] for method in drawn}
    pictures.append(grade_figures.timelines(f"timelines_{name}", f"{title}: each case's answers", timelines, synthetic))
    text = "Scored on the test cases, as means over seeds."
    if design == "cv":
        text = f"Every case is a test case once in each of {result['repeats']} repeats of {result['folds']} folds."
    elif attention:
        pictures.append(grade_figures.attention(f"attention_{scale}", scale.title(), attention, synthetic))
    differences = differences_table(f"differences_{name}", f"{title}: each method minus {headline}", own["differences"])
    tables = [_scores_table(name, title, result, design), differences, windows]
    return Section(title, text + (_gap_text(own["gap"], headline) if "gap" in own else ""), tables, pictures, synthetic)


def cases_section(results: Results, synthetic: bool) -> Section:
    parts = {"train": "Training", "val": "Validation", "test": "Test", "rare": "Dropped as too rare"}
    counts = pd.concat(pd.DataFrame(result["counts"]).assign(Scale=scale.title()) for scale, result in results.items())
    rows = counts.pivot_table("cases", ["Scale", "grade"], "part", "sum", fill_value=0, sort=False)
    rows = rows.reindex(columns=list(parts), fill_value=0).rename(columns=parts).rename_axis(["Scale", "Grade"])
    split_votes = ", ".join(f"{result['no_majority']} on {scale.title()}" for scale, result in results.items())
    text = f"Cases with no majority among the raters, which take the median grade: {split_votes}."
    if short := next(iter(results.values()))["short_cases"]:
        listed = ", ".join(f"{case} (frames.w_max {count} would admit it)" for case, count in short.items())
        text += f" Left out for ending before the last window: {listed}."
    formats = dict.fromkeys(["Grade", *parts.values()], "d")
    table = Table("splits", "Cases by grade", rows.reset_index(), formats, folded=True)
    return Section("Graded cases", text, [table], [grade_figures.distributions(rows, synthetic)], synthetic)


def ablation_section(ablations: pd.DataFrame, results: Results, synthetic: bool) -> Section:
    """`ablations` has a row for each scale, axis and value."""
    rows = []
    for scale, own in ablations.groupby("scale", sort=False):
        cells = {f"{row['axis']} = {row['value']}": row for row in own.to_dict("records")}
        controls = {name: each for name, each in results[scale]["val"]["scores"].items() if "Control" in label(name)}
        rows += [
            {"Scale": scale.title(), **score_row(name, {**each, "intervals": {}})}
            for name, each in (controls | cells).items()
        ]
    table = Table("ablations", "Ablations on the validation cases", pd.DataFrame(rows), FORMATS, folded=True)
    points = ablations.assign(panel=ablations["axis"].map(AXES), method=ablations["scale"].str.title())
    pictures = [
        figures.lines(f"ablations_{y}", f"Validation {SCORES[y]}", points, "value", y, ("", SCORES[y]), synthetic)
        for y in ("qwk", "mean_es")
    ]
    text = (
        "One setting of SurgPrOD is varied at a time. These are choices, so they are scored on the validation cases, "
        "which also pick each model's epoch and so flatter it."
    )
    return Section("Ablations", text, [table], pictures, synthetic)


def conclusion(scale: str, result: Results) -> str:
    design = "cv" if "cv" in result else "test"
    own = result[design]

    def qwk(values: Results, sign: str = "") -> str:
        ends = values["intervals"]["qwk"]
        return f"{values['qwk']:{sign}.2f} ({ends[0]:{sign}.2f} to {ends[1]:{sign}.2f})" if ends else "undefined"

    difference = own["differences"]["evidence"]
    return (
        f"{scale.title()}, {DESIGNS[design]}, {own['cases']} cases{', GRADES SHUFFLED' * result['shuffled']}: "
        f"{label(result['headline'])} has QWK {qwk(own['scores'][result['headline']])}. The evidence model differs "
        f"from it by {qwk(difference, '+')}: {verdict(difference)}"
    )
