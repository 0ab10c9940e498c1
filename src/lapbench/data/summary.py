"""Lines that tell the user what was understood of footage and boxes."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from lapbench.core.errors import some
from lapbench.data.catalog import Catalog, Entry
from lapbench.video.recordings import Recording


def _footage(entry: Entry) -> str:
    if entry.stills:
        return f"{len(entry.stills)} stills in {entry.files[0].parent}, numbered at {entry.stills_fps:g} a second"
    return f"{' + '.join(map(str, entry.files))}, {entry.duration_s:.1f} s"


def describe_counts(catalog: Catalog, ratings: pd.DataFrame, boxes: pd.DataFrame) -> str:
    """How many recordings there are, and how many have each kind of label."""
    kind = "synthetic recordings" if catalog.synthetic else "recordings"
    counts = [f"{ratings['case'].nunique()} with grades", f"{boxes['case'].nunique()} with boxes"]
    masked = sum(bool(entry.masks) for entry in catalog.cases.values())
    if masked:
        counts.append(f"{masked} with masks")
    return f"{len(catalog.cases)} {kind}: {', '.join(counts)}."


def describe_cases(catalog: Catalog) -> list[str]:
    """A line for each case: which files it is, and what the study calls it."""
    lines = []
    for case, entry in sorted(catalog.cases.items(), key=lambda item: item[1].name):
        facts = [_footage(entry) if entry.files else "activity, with no footage"]
        if entry.masks:
            facts.append(f"{len(entry.masks)} masks")
        if case != entry.name:
            facts.append(f"called {case} in the study")
        if entry.operation != case:
            facts.append(f"the same operation as {entry.operation}")
        lines.append(f"{entry.name}: {'; '.join(facts)}")
    return lines


def describe_boxes(boxes: pd.DataFrame, recordings: Mapping[str, Recording], path: Path) -> list[str]:
    """A line for each case of a box table: its frames, their clock and its tools."""
    lines = []
    for case, rows in boxes.groupby("case"):
        last = rows.iloc[-1]
        clock = f"numbered at {last['frame'] / last['time_s']:.4g} a second" if last["time_s"] else "at 0 s"
        if case in recordings and not recordings[case].stills:
            clock = "timed by its video"
        tools = some(f"{count} {tool}" for tool, count in rows["tool"].value_counts().items())
        lines.append(f"{path}: case {case} has {rows['frame'].nunique()} frames, {clock}, with {tools or 'no box'}")
    return lines
