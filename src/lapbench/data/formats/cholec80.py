"""Cholec80 as released: `videos/videoNN.mp4`, and tables of tools and phases that `data.activity` reads."""

from collections.abc import Collection, Sequence
from pathlib import Path

from lapbench.core.account import Account
from lapbench.core.errors import Problems
from lapbench.data.formats.cholec import CholecSet
from lapbench.data.formats.interface import LabelledFrame, Reading
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording


class Cholec80(CholecSet):
    """It has no boxes. Only `videos/` holds whole operations, so other footage is not read."""

    name = "cholec80"

    def claims(self, file: Path) -> bool:
        return False

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        return []

    def recordings(
        self, folder: Path, stills_fps: float, names: Collection[str], account: Account, problems: Problems
    ) -> dict[str, Recording]:
        return find_recordings([folder / "videos"], stills_fps, names, problems, account)
