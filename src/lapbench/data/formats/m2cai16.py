"""m2cai16-tool-locations (Jin et al. 2018)."""

from pathlib import Path

from lapbench.data.formats.cholec import CholecSet
from lapbench.data.formats.voc import Voc


class M2cai16(Voc, CholecSet):
    """Pascal VOC, on stills numbered at 25 frames a second."""

    name = "m2cai16"

    def recognises(self, folder: Path) -> bool:
        return (folder / "class_list.txt").is_file() and any(folder.glob("Annotations/v[01][0-9]_*.xml"))
