"""The tracker that a study measures motion with, and its settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lapbench.core.files import read_json
from lapbench.core.params import Params, Section
from lapbench.study import paths
from lapbench.tracking.registry import DEFAULT, read_settings


def first_tracker(trackers: Sequence[str]) -> str:
    """Of the study's `trackers`, which may be empty."""
    return next(iter(trackers), DEFAULT)


def with_tuning(section: Mapping[str, Any], name: str, chosen: Path | None) -> Section:
    """A tracker's entry of the params' `tracker` section, with what tuning has written to `chosen`, if it has."""
    settings = read_settings(Params(paths.PARAMS, {"tracker": dict(section)}), name)
    if chosen is None or not chosen.exists():
        return settings
    fastest = read_json(chosen)[0]
    return settings.model_copy(update={key: fastest["settings"][key] for key in fastest["tuned"]})
