"""How soon a review's figures follow an edit of a 40-minute case.

python benchmarks/review_speed.py ANALYSIS FOLDER

ANALYSIS is a folder of `analyze`. Its last case's tracks and scene are repeated to 40 minutes, and stored in FOLDER.
That case needs three tracks. Each edit is timed from its request to the answer with the new figures, without a browser.
"""

import sys
import time
from dataclasses import replace
from math import ceil
from pathlib import Path

import pandas as pd

from lapbench.analysis.pages import folders_in
from lapbench.analysis.store import MOTION, MotionRecord, StoredMotion
from lapbench.analysis.track_pages import track_pages
from lapbench.motion.apm import measure
from lapbench.reviewing.server import Review, create_app
from lapbench.study.workspace import Workspace

LENGTH_S = 2400


def store_long_case(analysis: Path, out: Path) -> pd.DataFrame:
    """Returns its tracks."""
    folder = analysis / list(folders_in(analysis).values())[-1]
    stored = StoredMotion.load(folder, MotionRecord.load(folder / MOTION))
    assert stored.scene, "the case was analysed without its video"
    frames = stored.scene.frames
    clip_s = frames["time_s"].max() + frames["time_s"].diff().median()
    clip_frames = frames["frame"].max() + 1

    def repeated(table: pd.DataFrame) -> pd.DataFrame:
        turns = range(ceil(LENGTH_S / clip_s))
        parts = [
            table.assign(frame=table["frame"] + n * clip_frames, time_s=table["time_s"] + n * clip_s) for n in turns
        ]
        return pd.concat(parts, ignore_index=True)

    tracks = repeated(stored.tracks).assign(case="long")
    measured = measure(tracks, stored.record.params, replace(stored.scene, frames=repeated(frames)))
    no_table = pd.DataFrame(columns=["case"])
    with track_pages(out, folder / "tracks.csv", ["long"], no_table, Workspace.open(None), overlay=False) as pages:
        pages.add("long", tracks, measured, None, synthetic=False)
    return tracks


def main(analysis: Path, out: Path) -> None:
    tracks = store_long_case(analysis, out)
    first, second, third = map(int, tracks["track"].value_counts().index[:3])
    print(f"{tracks['frame'].nunique():,} frames, {len(tracks):,} boxes")
    review = Review(out, None)
    client = create_app(review, "token").test_client()
    shown = client.get("/token/cases/0/tracks").get_json()
    edits: list[dict[str, object]] = [
        {"action": "split", "track": first, "start_s": LENGTH_S / 2},
        {"action": "rename", "track": second, "new_tool": "other"},
        {"action": "merge", "track": third, "into": second},
        {"action": "exclude", "start_s": 60, "end_s": 120},
        {"action": "delete", "track": first},
        {"action": "undo"},
    ]
    for edit in edits:
        start_s = time.perf_counter()
        start_cpu_s = time.process_time()
        path = "undo" if edit["action"] == "undo" else "edit"
        shown = client.post(f"/token/cases/0/{path}", json=edit | {"revision": shown["revision"]}).get_json()
        assert shown["figures"], shown
        print(f"{edit['action']}: {time.perf_counter() - start_s:.2f} s, {time.process_time() - start_cpu_s:.2f} CPU s")
    review.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
