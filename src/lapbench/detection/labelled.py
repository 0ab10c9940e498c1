"""The labelled frames of a study's cases, from sources that have boxes, masks or both."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lapbench.data.catalog import Catalog
from lapbench.data.masks import MaskFile
from lapbench.detection.examples import SourceFrame
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class LabelledCase:
    """One operation's footage in one source, with its labels."""

    name: str
    operation: str
    terms: str
    recording: Recording
    boxes: pd.DataFrame
    """Its rows of the box table. There are none where its source has only masks."""
    source: str = ""
    aspect: float | None = None
    masks: Mapping[int, MaskFile] = field(default_factory=dict)

    def frames(self) -> Iterator[SourceFrame]:
        """Those that have boxes or a mask, in order."""
        rows = dict(iter(self.boxes.groupby("frame")))
        for frame in self.recording.frames_at({*rows, *self.masks}):
            mask = self.masks[frame.index].read() if frame.index in self.masks else None
            yield SourceFrame(
                self.name, self.source, frame.index, frame.image, self.aspect, rows.get(frame.index), mask
            )


def labelled_cases(catalog: Catalog, folder: Path, names: Iterable[str], boxes: pd.DataFrame) -> list[LabelledCase]:
    """The cases with these `names` in the data folder, each with its rows of the box table."""
    catalog = catalog.only(names)
    recordings = catalog.recordings(folder)
    masks = catalog.masks(folder)
    return [
        LabelledCase(
            name=name,
            operation=entry.operation or name,
            terms=entry.terms,
            recording=recordings[name],
            boxes=boxes[boxes["case"] == name],
            source=entry.source,
            aspect=entry.aspect,
            masks=masks.get(name, {}),
        )
        for name, entry in catalog.cases.items()
    ]
