"""Pages for tracks that were made elsewhere, as `apm --out` writes them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lapbench.analysis.given_tracks import motion_folders
from lapbench.analysis.store import provenance_of, write_motion
from lapbench.motion.apm import Measured
from lapbench.report.provenance import Provenance, with_hash
from lapbench.study.workspace import Workspace
from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class TrackPages:
    """Takes the cases one by one."""

    folders: dict[str, Path]
    workspace: Workspace
    tracks_file: Provenance
    overlay: bool

    def add(
        self, case: str, tracks: pd.DataFrame, measured: Measured, recording: Recording | None, synthetic: bool
    ) -> None:
        """Stores a case's motion. What else an analysis left of the case, such as its grades, stays."""
        footage = provenance_of(self.workspace, data=recording.files if recording else [])
        provenance = Provenance.joined([self.tracks_file, footage])
        folder = self.folders[case]
        write_motion(folder, case, tracks, measured, recording, synthetic, self.workspace, provenance, self.overlay)


@contextmanager
def track_pages(
    out: Path, tracks_file: Path, cases: Iterable[str], cases_table: pd.DataFrame, workspace: Workspace, overlay: bool
) -> Iterator[TrackPages]:
    """Writes the pages of the cases that the block adds, once it ends."""
    with motion_folders(out, cases, cases_table, workspace) as folders:
        source = Provenance(data=[with_hash(f"tracks of {tracks_file.name}", [tracks_file])])
        yield TrackPages(folders, workspace, source, overlay)
