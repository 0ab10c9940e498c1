"""Pages for tracks that were made elsewhere, as `apm --out` writes them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lapbench.analysis.pages import case_folders, folders_in, write_pages
from lapbench.analysis.store import provenance_of, write_motion
from lapbench.core.outputs import OutputFolder
from lapbench.motion.apm import Measured
from lapbench.report.provenance import Provenance, with_hash
from lapbench.study.workspace import Workspace
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class TrackPages:
    """Takes the cases one by one."""

    folder: OutputFolder
    names: dict[str, str]
    workspace: Workspace
    tracks_file: Provenance
    overlay: bool

    def add(
        self, case: str, tracks: pd.DataFrame, measured: Measured, recording: Recording | None, synthetic: bool
    ) -> None:
        """Stores a case's motion. What else an analysis left of the case, such as its grades, stays."""
        footage = provenance_of(self.workspace, data=recording.files if recording else [])
        provenance = Provenance.joined([self.tracks_file, footage])
        with self.folder.replacing(f"case {case}", cases=[case], whole=False) as staging:
            folder = staging / self.names[case]
            write_motion(folder, case, tracks, measured, recording, synthetic, self.workspace, provenance, self.overlay)


@contextmanager
def track_pages(
    out: Path, tracks_file: Path, cases: Iterable[str], cases_table: pd.DataFrame, workspace: Workspace, overlay: bool
) -> Iterator[TrackPages]:
    """Writes the pages of the cases that the block adds, once it ends."""
    with OutputFolder(out) as folder:
        names = case_folders(cases, folders_in(out))
        folder.check_cases(names)
        folder.check("pages", ["index.html", *(f"{name}/index.html" for name in names.values())])
        source = Provenance(data=[with_hash(f"tracks of {tracks_file.name}", [tracks_file])])
        yield TrackPages(folder, names, workspace, source, overlay)
        with folder.replacing("pages") as staging:
            write_pages(out, staging, names, [], cases_table, workspace)
