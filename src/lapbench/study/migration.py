"""An older study's params, as this version of lapbench needs them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lapbench.core.files import read_text
from lapbench.core.params import Params, load_yaml
from lapbench.study import editing, paths
from lapbench.study.template import PRESET_FOLDER, TEMPLATE

# Settings that no longer exist, since the method that they belonged to has been replaced.
RETIRED = ("motion.corrected.cutoff_hz",)
# The defaults of these would change an older study's grades, or which of its cases are long enough, and so its splits.
FORMER_BEHAVIOUR = {"split": {"ties": "lower"}, "frames": {"entry_within_s": 0}}


@dataclass(frozen=True)
class Migration:
    """Params with their comments, and the dotted names of the settings that it took to bring them up to date."""

    values: Any
    added: list[str]
    removed: list[str]


def migrate(path: Path) -> Migration:
    """Gives new settings their defaults, which for real data are those for real footage. Writes nothing."""
    is_phantom = Params.load(path).read("data.folder", str).startswith(paths.phantom("").as_posix())
    defaults = editing.parse(read_text(TEMPLATE / paths.PARAMS))
    if not is_phantom:
        editing.overlay(defaults, load_yaml(PRESET_FOLDER / "real_footage.yaml"))
    editing.overlay(defaults, FORMER_BEHAVIOUR)
    values = editing.parse(read_text(path))
    removed = [name for name in RETIRED if editing.holds(values, name) and not editing.holds(defaults, name)]
    for name in removed:
        editing.remove(values, name)
    return Migration(values, editing.fill_in(values, defaults), removed)
