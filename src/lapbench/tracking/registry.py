"""Every tracker, by name. A new one is a module in `trackers/` and an entry in `TRACKERS`."""

from contextlib import suppress
from pathlib import Path

from lapbench.core.errors import UserError, suggest
from lapbench.core.params import Params, RunParams, Section
from lapbench.tracking.protocol import Tracker, TrackerKind
from lapbench.tracking.trackers import (
    botsort,
    boxmot_others,
    bytetrack,
    left_to_right,
    one_per_class,
    plugin,
    ports,
    unitrack,
)

TRACKERS: dict[str, TrackerKind] = {
    kind.name: kind
    for kind in (
        ports.KIND,
        botsort.KIND,
        bytetrack.KIND,
        unitrack.KIND,
        *boxmot_others.KINDS,
        one_per_class.KIND,
        left_to_right.KIND,
    )
}
# What commands use when `trackers` is empty.
DEFAULT = ports.KIND.name


def kind_of(name: str) -> TrackerKind:
    """The built-in tracker of this name."""
    if name not in TRACKERS:
        raise UserError(f"there is no tracker {name}; {suggest(name, TRACKERS)}")
    return TRACKERS[name]


def is_control(name: str) -> bool:
    """Whether this is one of the rules that follow nothing."""
    return name in TRACKERS and TRACKERS[name].is_control


def read_settings(params: Params, name: str) -> Section:
    """The validated `tracker.NAME`. An entry with a `source` is a plug-in."""
    key = f"tracker.{name}"
    is_plugin = False
    with suppress(UserError):  # The last line says what is wrong with the entry.
        is_plugin = name not in TRACKERS and "source" in params.read(key, dict)
    return params.read(key, plugin.PluginTrackerParams if is_plugin else kind_of(name).settings)


def make_tracker(name: str, settings: Section, run: RunParams, study: Path | None = None) -> Tracker:
    """A tracker that is ready to link. A plug-in is imported from `study`, or else from the current folder."""
    if isinstance(settings, plugin.PluginTrackerParams):
        return plugin.make(name, settings, study or Path())
    return kind_of(name).make(name, settings, run)
