"""Presets: each file in `presets/` holds what differs from params.yaml for one kind of study.

A preset with a `data` section is for real data, and needs `--data` unless it lists `downloads`. Any other runs on the
phantom, or on the user's data. Unless it sets `data.format` or `data.sources`, that data is searched for tables.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

from lapbench.core.errors import Problems, UserError, suggest
from lapbench.core.params import load_yaml
from lapbench.core.progress import say
from lapbench.data.formats.registry import has_boxes, label_file
from lapbench.data.grades import read_ratings
from lapbench.study.template import PRESET_FOLDER, TEMPLATE, preset_names
from lapbench.video.finding import find_recordings

Layer = dict[str, Any]
"""Settings to lay over params.yaml, nested as they are there."""


def preset_layers(name: str, data: Path | None) -> list[Layer]:
    """What differs from the demo's params: the preset, and the branches that the data cannot feed."""
    if name not in preset_names():
        raise UserError(f"there is no preset {name}; {suggest(name, preset_names())}")
    preset = {} if name == "demo" else load_yaml(PRESET_FOLDER / f"{name}.yaml")
    if data is None and "data" in preset and not preset.get("downloads"):
        raise UserError(f"the {name} preset needs the footage and its labels: give --data FOLDER")
    has_own_layout = any(key in preset.get("data", {}) for key in ("format", "sources"))
    synthetic = "data" not in preset if data is None or has_own_layout else _is_synthetic(data)
    layers = [preset] if synthetic else [load_yaml(PRESET_FOLDER / "real_footage.yaml"), preset]
    if data is not None and not has_own_layout:
        layers += [_scales_layer(data), _detectors_layer(data)]
    return layers


def _is_synthetic(data: Path) -> bool:
    with suppress(UserError):  # `lapbench check` lists what is wrong with the footage.
        for recording in find_recordings([data], 1, (), Problems()).values():
            return recording.is_synthetic()
    return False


def _scales_layer(data: Path) -> Layer:
    """Only scales that params.yaml defines are named: anything else in that column is the user's text, not for Git."""
    path = label_file(data, "grades")
    if path is None:
        say(f"{data} has no grades.csv, so the difficulty stages are skipped (scales: [] in params.yaml).")
        return {"scales": []}
    known = list(load_yaml(TEMPLATE / "params.yaml")["grades"])
    try:
        found = set(read_ratings(path, known)["scale"])
    except UserError as error:
        say(f"{error}\nMend that, or name your own scale in params.yaml; then list the scales there.")
        return {}
    for scale in sorted(found - set(known)):
        say(f"{path}: to use the scale {scale}, add it to scales, grades and sca_blocks in params.yaml.")
    return {"scales": [scale for scale in known if scale in found]}


def _detectors_layer(data: Path) -> Layer:
    if has_boxes(data):
        return {}
    say(f"{data} has no boxes, so the instrument stages are skipped (detectors: [] in params.yaml).")
    return {"detectors": []}
