"""A methods paragraph from a study's own params, with BibTeX for the methods and data sets that it used.

In the sentences, `[@key]` cites an entry of templates/references.bib.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from lapbench.core.files import read_text
from lapbench.core.version import __version__
from lapbench.report.latex import escape
from lapbench.report.page import TEMPLATES, ReportSection
from lapbench.report.text import counted, listed

FOLDER = "methods"
# By `data.format`.
DATA_SETS = {
    "m2cai16": "m2cai16-tool-locations [@jin2018], whose video is from Cholec80 [@twinanda2016]",
    "cholec80": "Cholec80 [@twinanda2016]",
    "cholec80_boxes": "Cholec80-Boxes [@alshirbaji2024], whose video is from Cholec80 [@twinanda2016]",
    "cholec80_roboflow": "a Roboflow project's boxes [@roboflow] on Cholec80 [@twinanda2016]",
    "cholectrack20": "CholecTrack20 [@nwoye2025]",
    "endoscapes": "Endoscapes [@murali2023]",
}
SCALES = {"parkland": "Parkland [@madni2018]", "sugrue": "Sugrue [@sugrue2015]", "nassar": "Nassar [@nassar1995]"}
VARIANTS = {"g": "G", "gl": "GL", "gl_sca": "GL-SCA", "matched": "GL-SCA matched to the evidence model"}
# By the start of a backbone's or a detector's name.
NETWORKS = {
    "resnet": "he2016",
    "dinov2": "oquab2023",
    "moco_v2": "ramesh2023",
    "endovit": "batic2024",
    "videomae": "tong2022",
    "surgenet": "jaspers2025",
    "yolo11": "jocher2024",
}
TRACKERS = {
    "ports": "lapbench's port-aware tracker",
    "botsort": "BoT-SORT [@aharon2022]",
    "bytetrack": "ByteTrack [@zhang2022]",
    "unitrack": "UniTrack [@wang2021]",
    "one_per_class": "a control with one identity per class",
    "left_to_right": "a control that fills slots from left to right",
}

# params.yaml and result files, as they are read.
Values = Mapping[str, Any]


def _network(name: str) -> str:
    return next((f"{name} [@{key}]" for start, key in NETWORKS.items() if name.startswith(start)), name)


def _data_sets(params: Values, study: Values) -> list[str]:
    """The sets that the data folder really held, of those that the params name."""
    if study["synthetic"]:
        return ["lapbench's phantom, which is synthetic"]
    data = params["data"]
    formats = [source["format"] for name, source in data["sources"].items() if name in study["sources"]]
    return list(
        dict.fromkeys(DATA_SETS.get(kind, "the study's own recordings") for kind in formats or [data["format"]])
    )


def _data_sentence(params: Values, study: Values) -> str:
    return f"The data were {counted(study['cases'], 'case')} from {'; and '.join(_data_sets(params, study))}."


def _target(scale: str, params: Values) -> str:
    outcome = params["outcomes"].get(scale)
    if outcome is None:
        return f"the {SCALES.get(scale, scale)} grade"
    name = "the operation's length" if outcome["kind"] == "length" else f"the outcome {scale.replace('_', ' ')}"
    return name if outcome["kind"] == "yes_no" else f"{name} (in classes, cut at the training cases' quantiles)"


def _split(split: Values) -> list[str]:
    grouped = f", with the cases of one {split['group_by']} kept together" if split["group_by"] else ""
    shares = f"aimed at {split['val']:.0%} of the cases for validation and {split['test']:.0%} for testing{grouped}"
    how = "followed the study's own lists" if split["lists"] else shares
    sentences = [f"The split {how}; grades with fewer than {split['min_cases']} cases were dropped."]
    if split["repeats"]:
        sentences.append(f"Cross-validation had {counted(split['repeats'], 'repeat')} of {split['folds']} folds.")
    if split["shuffle_grades"]:
        sentences.append("As a control, the grades were shuffled among the cases.")
    return sentences


def _difficulty(params: Values, results: Mapping[str, Values]) -> list[str]:
    frames, model, train = (params[key] for key in ("frames", "model", "train"))
    first = next(iter(results.values()))
    has_frames = "frames" in first["inputs"]
    targets = listed([_target(scale, params) for scale in results])
    sentences = [
        f"The methods predicted {targets}, after each of {counted(frames['w_max'], 'window')} of "
        f"{first['window_s']:g} s, from the {first['inputs']} up to then."
    ]
    if has_frames:
        start = "the scope's entry, where that was seen" if frames["entry_within_s"] else "the recording's start"
        tuning = "trained end to end" if train["end_to_end"] else "frozen"
        sentences.append(
            f"Frames were taken at {frames['fps']:g} a second from {start}, and encoded by the backbone "
            f"{_network(params['backbone']['name'])}, {tuning}."
        )
    sentences += _split(params["split"])
    sentences.append(
        f"SurgPrOD [@sharma2025] was run as {listed([VARIANTS[variant] for variant in model['variants']])}, with "
        f"t = {model['t']} frames in a snapshot and k = {model['k']} local snapshots, for "
        f"{counted(train['epochs'], 'epoch')} with {counted(len(params['seeds']), 'seed')}."
    )
    rivals = ["lapbench's evidence model"]
    if any("gaussian_process" in result["about"] for result in results.values()):
        rivals.append("a Gaussian process")
    rivals += [
        f"GL-SCA on {_network(name)}"
        for name in params["baselines"]
        if f"baseline:{name}" in first["val"]["scores"]  # One whose weights could not be had was not run.
    ]
    return [
        *sentences,
        f"It was compared with {listed([*rivals, 'controls'])}.",
        f"meanES was taken at τ = {params['score']['tau']:g}, and intervals are at 95%.",
    ]


def _instruments(params: Values) -> list[str]:
    sentences = []
    for name in params["detectors"]:
        detector = params["detector"][name]
        network = f"{name} on {_network(detector['backbone'])}" if "backbone" in detector else _network(name)
        epochs = detector["epochs"]
        training = f"trained with a budget of {counted(epochs, 'epoch')}" if epochs else "used as it was given"
        if epochs and detector.get("min_steps"):
            training += f" and at least {detector['min_steps']} steps"
        sentences.append(f"The instrument detector {network} was {training}, at {detector['imgsz']} pixels.")
    by_frame = ", and also on a split by frame, in which they are" if "frame" in params["holdouts"] else ""
    trackers = listed([TRACKERS.get(name, name) for name in params["trackers"]])
    sentences.append(f"Detection was scored by mAP on operations that were not seen in training{by_frame}.")
    if not trackers:
        return sentences
    return [
        *sentences,
        f"Boxes with a score of at least {params['detect']['conf']:g}, at up to {params['detect']['fps']:g} frames/s, "
        f"were linked by {trackers}, and scored by HOTA [@luiten2021].",
        "Automated performance metrics were measured in pixels [@arad2025], after a Savitzky-Golay filter of order "
        f"{params['motion']['order']} over {params['motion']['window_s']:g} s, and again for the instruments' tips "
        "with the camera's motion taken out; smoothness is the spectral arc length [@balasubramanian2015].",
    ]


@cache
def _references() -> dict[str, str]:
    entries = read_text(TEMPLATES / "references.bib").strip().split("\n\n")
    return {entry[entry.index("{") + 1 : entry.index(",")]: entry for entry in entries}


def _author_and_year(key: str) -> str:
    """Such as `Jin et al. 2018`."""
    entry = _references()[key]
    author = re.sub(r"\\.|[{}]", "", re.findall(r"author = (.+?),", entry)[0])
    years = re.findall(r"year = \{(\d+)", entry)
    return f"{author} et al. {years[0]}" if years else author


def _cited(text: str, plain: Callable[[str], str], citation: Callable[[str], str]) -> str:
    """Writes the text with `plain`, and each citation's key with `citation`."""
    pieces = re.split(rf" \[@({'|'.join(_references())})\]", text)
    return "".join(citation(piece) if place % 2 else plain(piece) for place, piece in enumerate(pieces))


def _with_names(text: str) -> str:
    return _cited(text, str, lambda key: f" ({_author_and_year(key)})")


def data_description(params: Values, study: Values) -> str:
    """The study's data sets, for the statement of what made a page."""
    return f"{counted(study['cases'], 'case')} from {_with_names('; and '.join(_data_sets(params, study)))}"


def methods_section(params: Values, study: Values, difficulty: Mapping[str, Values]) -> ReportSection:
    """The paragraph, with its files: plain text, LaTeX with `\\cite`, and the BibTeX entries that it cites.

    `difficulty` has each scale's results, which say what the methods were really given and which of them ran.
    """
    sentences = [f"The study was run with lapbench {__version__}.", _data_sentence(params, study)]
    sentences += _difficulty(params, difficulty) if difficulty else []
    sentences += _instruments(params) if params["detectors"] else []
    paragraph = " ".join(sentences)
    latex = _cited(paragraph, escape, lambda key: rf"~\cite{{{key}}}")
    entries = [entry for key, entry in _references().items() if f"[@{key}]" in paragraph]
    files = {
        f"{FOLDER}/methods.txt": _with_names(paragraph) + "\n",
        f"{FOLDER}/methods.tex": latex + "\n",
        f"{FOLDER}/references.bib": "\n\n".join(entries) + "\n",
    }
    return ReportSection("Methods", _with_names(paragraph), synthetic=study["synthetic"], files=files)
