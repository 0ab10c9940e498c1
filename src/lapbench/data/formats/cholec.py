"""What the public sets cut from Cholec80 share: their tools, and one name for each operation."""

import re
from pathlib import Path

from lapbench.core.errors import UserError
from lapbench.data.formats.interface import LabelFormat, Reading

TOOLS = ("grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag")
M2CAI16_OPERATIONS = range(67, 77)
FPS = 25


def operation_name(name: str) -> str:
    """`Video_41` and `VID41` as `video41`. The ten operations of m2cai16 keep that set's names, `v01` to `v10`."""
    found = re.fullmatch(r"(?i)vid(?:eo)?_?(\d+)", name)
    if found is None:
        return name
    number = int(found[1])
    return f"v{M2CAI16_OPERATIONS.index(number) + 1:02d}" if number in M2CAI16_OPERATIONS else f"video{number:02d}"


def footage_named(name: str, reading: Reading, labels: Path) -> str:
    """The case whose footage shows the operation that `labels` call `name`."""
    for case in reading.recordings:
        if operation_name(case) == operation_name(name):
            return case
    raise UserError(f"{labels}: there are no frames of {name}")


class CholecSet(LabelFormat):
    """A public set whose operations are Cholec80's."""

    public = True

    def operation(self, case: str) -> str:
        return operation_name(case)
