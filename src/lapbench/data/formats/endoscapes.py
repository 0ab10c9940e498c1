"""Endoscapes-Seg50 (Murali et al. 2023): stills with masks of anatomy and instruments."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError
from lapbench.core.naming import still_of
from lapbench.data.formats.cholec import FPS
from lapbench.data.formats.interface import LabelFormat, LabelledFrame, Reading
from lapbench.video.recordings import Recording

PART_FOLDERS = {"train_seg": "train", "val_seg": "val", "test_seg": "test"}
# Operations that other public sets show too.
SHARED = {"endoscapes_004": "v05"}


def _by_case_and_frame(files: Iterable[Path]) -> dict[tuple[str, int], Path]:
    """`4_21725.jpg` is case `endoscapes_004`, frame 21725."""
    named = {file: still_of(file) for file in sorted(files)}
    return {(f"endoscapes_{name[0]:0>3}", name[1]): file for file, name in named.items() if name}


class Endoscapes(LabelFormat):
    """Only the `*_seg` folders and `semseg` are read. The masks do not say which kind an instrument is."""

    name = "endoscapes"
    public = True
    mask_values = (6,)

    def claims(self, file: Path) -> bool:
        return False

    def read(self, files: Sequence[Path], reading: Reading) -> list[LabelledFrame]:
        raise UserError(f"{reading.root}: Endoscapes has no boxes of kinds of tool; set `labels: [masks]`")

    def recognises(self, folder: Path) -> bool:
        return (folder / "semseg").is_dir() and any((folder / part).is_dir() for part in PART_FOLDERS)

    def recordings(
        self, folder: Path, stills_fps: float, names: Collection[str], account: Account, problems: Problems
    ) -> dict[str, Recording]:
        pictures = [file for part in PART_FOLDERS for file in folder.glob(f"{part}/[!.]*.jpg")]
        if not pictures:
            problems.add(f"{folder}: has no pictures such as train_seg/4_21725.jpg; name the Endoscapes folder itself")
        account.use(pictures)
        stills: dict[str, dict[int, Path]] = defaultdict(dict)
        for (case, frame), file in _by_case_and_frame(pictures).items():
            stills[case][frame] = file
        return {case: Recording(min(files.values()).parent, (), files, FPS) for case, files in sorted(stills.items())}

    def masks(self, folder: Path, files: Iterable[Path]) -> dict[tuple[str, int], Path]:
        return _by_case_and_frame(folder.glob("semseg/[!.]*.png"))

    def operation(self, case: str) -> str:
        return SHARED.get(case, case)

    def published_part(self, recording: Recording) -> str | None:
        return PART_FOLDERS[recording.path.name]
