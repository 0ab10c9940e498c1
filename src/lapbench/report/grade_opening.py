"""What a surgeon needs to know of one scale, in plain sentences."""

from lapbench.report.grade_names import DESIGNS, Results, label, main_design, scale_title, verdict

AGAINST_CONTROL = {
    "better": "It beats the best control",
    "worse": "It is beaten by the best control",
    "not told apart": "These cases cannot tell it from the best control",
    "undefined": "It cannot be compared with the best control",
}


def _figure(values: Results, name: str = "qwk", form: str = ".2f") -> str:
    ends = values["intervals"].get(name)
    if values[name] is None or not ends:
        return "undefined"
    return f"{values[name]:{form}} (95% interval {ends[0]:{form}} to {ends[1]:{form}})"


def _warnings(result: Results) -> list[str]:
    design = main_design(result)
    tested = result[design]["cases"]
    warnings = []
    if result["shuffled"]:
        warnings.append("GRADES SHUFFLED: this run is a control, and every method should score at chance.")
    if tested < result["few_cases"]:
        advice = "Grade more cases." if design == "cv" else "Set split.repeats to test every case, or grade more cases."
        warnings.append(f"Warning: {tested} test cases are too few to trust these figures or this ranking. {advice}")
    return warnings


def _outcome_sentences(result: Results, method: str) -> list[str]:
    scores = result[main_design(result)]
    sentences = []
    if "binary" in scores:
        sentences.append(f"Its AUROC at the last window is {_figure(scores['binary'][method][-1], 'auroc')}.")
    if "numbers" in scores:
        last = {name: windows[-1] for name, windows in scores["numbers"].items()}
        sentences.append(
            f"At the last window the Gaussian process is off by {_figure(last['gaussian_process'], 'error', '.3g')} "
            f"{result['outcome']['unit']} on average, ridge regression by {last['ridge']['error']:.3g}, and always "
            f"saying the median by {last['median']['error']:.3g}."
        )
    if result["outcome"] and result["outcome"]["kind"] == "length":
        sentences.append("Length is not difficulty: it also depends on the surgeon, on teaching and on the equipment.")
    return sentences


def opening(scale: str, result: Results) -> list[str]:
    """Which method is best, whether it beats chance and the controls, and whether the cases are enough to say."""
    design = main_design(result)
    tested = result[design]
    leader = tested["leader"]
    scores = tested["scores"][leader["method"]]
    control = label(leader["control"]).removeprefix("Control: ")
    beats_chance = verdict(scores) == "better"
    sentences = [
        f"{scale_title(scale)}, from {result['inputs']}, on {tested['cases']} test cases ({DESIGNS[design]}): "
        f"controls aside, the best method is {label(leader['method'], result)}, "
        f"with QWK {_figure(scores)} over all windows.",
        "That is better than chance." if beats_chance else "That is not shown to be better than chance.",
        f"{AGAINST_CONTROL[verdict(leader['minus_control'])]} ({control}): "
        f"the difference is {_figure(leader['minus_control'], form='+.2f')}.",
        *_outcome_sentences(result, leader["method"]),
    ]
    return [" ".join(sentences), *(f"{scale_title(scale)}. {warning}" for warning in _warnings(result))]
