"""Another group's tracker, as a class in the study's `plugins` folder or in an installed package."""

import sys
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lapbench.core.errors import UserError
from lapbench.core.params import Section
from lapbench.data.boxes import present
from lapbench.tracking.protocol import Tracker
from lapbench.video.recordings import Recording


class PluginTrackerParams(Section):
    source: str
    options: dict[str, Any]


class TrackerPlugin(Protocol):
    """What a plug-in's class must offer. A new instance is made for each case."""

    def __init__(self, **options: Any) -> None: ...

    def link(self, boxes: pd.DataFrame, recording: Recording | None) -> ArrayLike:
        """One whole number for each row of `boxes`: its identity, or −1 to drop the box."""


def _load(source: str, study: Path) -> type[TrackerPlugin]:
    folder = str(study.resolve())
    sys.path.insert(0, folder)
    try:
        return resolve_name(source)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"params.yaml: the class {source} cannot be loaded ({error})") from None
    finally:
        sys.path.remove(folder)


def _link_case(
    plugin: type[TrackerPlugin], params: PluginTrackerParams, table: pd.DataFrame, recording: Recording | None
) -> pd.DataFrame:
    boxes = present(table).reset_index(drop=True)
    if boxes.empty:
        return boxes.assign(track=0)
    identities = np.asarray(plugin(**params.options).link(boxes.copy(), recording))
    if identities.shape != (len(boxes),) or identities.dtype.kind not in "iu":
        raise UserError(f"{params.source}: link must give one whole number for each of the {len(boxes)} boxes")
    linked = boxes.assign(track=identities)[identities >= 0]
    twice = linked[linked.duplicated(["frame", "track"])]
    if len(twice):
        raise UserError(f"{params.source}: link gave one identity to two boxes of frame {twice['frame'].iloc[0]}")
    # As with every other tracker, a track never changes its tool.
    return linked.assign(track=linked.groupby(["track", "tool"], sort=False).ngroup() + 1)


def make(name: str, params: PluginTrackerParams, study: Path) -> Tracker:
    """`params.source` is `MODULE:CLASS`, and is looked for in `study` first."""
    return Tracker(name, "optional", partial(_link_case, _load(params.source, study), params))
