"""The Roboflow project daad-mobility/cholec80: YOLO labels on Cholec80's first ten videos."""

from collections.abc import Collection
from pathlib import Path

from lapbench.core.account import Account
from lapbench.core.errors import Problems
from lapbench.data.formats.cholec import CholecSet
from lapbench.data.formats.parsing import opening
from lapbench.data.formats.yolo import Yolo
from lapbench.video.recordings import Recording


class Cholec80Roboflow(Yolo, CholecSet):
    """The pictures' numbers count seconds, and the pictures were squeezed from 854×480 to a square."""

    name = "cholec80_roboflow"
    aspect = 854 / 480

    def recognises(self, folder: Path) -> bool:
        return "daad-mobility/cholec80" in opening(folder / "data.yaml")

    def recordings(
        self, folder: Path, stills_fps: float, names: Collection[str], account: Account, problems: Problems
    ) -> dict[str, Recording]:
        return super().recordings(folder, 1.0, names, account, problems)
