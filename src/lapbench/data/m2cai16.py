"""m2cai16-tool-locations (Jin et al., WACV 2018): Pascal VOC boxes on stills named by operation and frame."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from lapbench.core.errors import Problems, UserError
from lapbench.data.boxes import BOX, COLUMNS, KEY, tool_name


def _rows(path: Path, fps: float) -> list[dict[str, object]]:
    try:
        case, number = path.stem.rsplit("_", 1)
        root = ElementTree.parse(path).getroot()
        size = {name: int(root.findtext(f"size/{name}", "")) for name in ("width", "height")}
        frame = {"case": case, "frame": int(number), "time_s": int(number) / fps, **size}
        return [
            frame
            | {"tool": tool_name(item.findtext("name", ""))}
            | {
                name: float(item.findtext(f"bndbox/{tag}", ""))
                for name, tag in zip(BOX, ("xmin", "ymin", "xmax", "ymax"), strict=True)
            }
            for item in root.iter("object")
        ] or [frame]
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(f"{path}: is not a Pascal VOC file named like v02_000400.xml ({error})") from None


def read_m2cai16(folder: Path, fps: float) -> pd.DataFrame:
    """The set's boxes as a box table. Its `ImageSets` put every operation in every part, so they are not used."""
    files = sorted((folder / "Annotations").glob("[!.]*.xml"))
    if not files:
        raise UserError(f"{folder}: has no Annotations/*.xml; name the m2cai16-tool-locations folder itself")
    problems, rows = Problems(), []
    for file in files:
        if not file.stem.endswith("_flip"):
            with problems.gather():
                rows += _rows(file, fps)
    problems.raise_any()
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(KEY, kind="stable", ignore_index=True)
