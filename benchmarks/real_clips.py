"""`analyze` on Cholec80's clips: presence against that set's labels, and how far a path depends on the copy.

python benchmarks/real_clips.py CHOLEC80 STUDY FOLDER

CHOLEC80 holds `tool_annotations/`, and `clips/` with files such as `VID43_216.mp4`, which ends at second 216 of video
43. The copies and the results are written to FOLDER. It needs `ffmpeg`.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

import lapbench
from lapbench.core.files import read_json
from lapbench.data.boxes import read_boxes, tool_name

COPIES = {"mirrored": "hflip", "reversed": "reverse", "360p30": "scale=-2:360,fps=30"}
# This one is in the Roboflow set, and filmed from inside the trocar.
SEEN_VIDEO = "VID05"
LABELS_FPS = 25


def _copy(clip: Path, name: str, folder: Path) -> Path:
    path = folder / f"{clip.stem}-{name}.mp4"
    if not path.exists():
        encoding = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-vf", COPIES[name], *encoding, path], check=True)
    return path


def presence(clip: Path, tracks: pd.DataFrame) -> pd.DataFrame:
    """For each second of a clip and each tool: whether it is `labelled`, and `found` in most frames around it."""
    video, end_s = map(int, clip.stem.removeprefix("VID").split("_"))
    labels_file = clip.parents[1] / "tool_annotations" / f"video{video:02d}-tool.txt"
    labels = pd.read_csv(labels_file, sep="\t", index_col="Frame")
    seconds = tracks["time_s"].round().astype(int)
    length_s = round(tracks["time_s"].max())
    frames = tracks.groupby(seconds)["frame"].nunique()[:length_s]
    rows = []
    for column in labels:
        shown = tracks[tracks["tool"] == tool_name(column)].groupby(seconds)["frame"].nunique()
        labelled = labels.loc[(end_s - length_s + frames.index) * LABELS_FPS, column].to_numpy()
        found = shown.reindex(frames.index, fill_value=0) > frames / 2
        rows.append(pd.DataFrame({"tool": tool_name(column), "labelled": labelled == 1, "found": found}))
    return pd.concat(rows)


def main(cholec80: Path, study: Path, folder: Path) -> None:
    clips = [clip for clip in sorted(cholec80.glob("clips/*.mp4")) if not clip.stem.startswith(SEEN_VIDEO)]
    (folder / "copies").mkdir(parents=True, exist_ok=True)
    copies = [_copy(clip, name, folder / "copies") for clip in clips for name in COPIES]
    out = lapbench.analyze([*clips, *copies], folder / "results", study=study).parent

    seconds = pd.concat(presence(clip, read_boxes(out / clip.stem / "tracks.csv")) for clip in clips)
    for tool, rows in seconds[seconds.groupby("tool")["labelled"].transform("any")].groupby("tool"):
        always = f1_score(rows["labelled"], [True] * len(rows))
        print(f"{tool}: F1 {f1_score(rows['labelled'], rows['found']):.3f}; saying yes throughout gives {always:.3f}")

    def corrected(case: str) -> dict[str, float | None]:
        return read_json(out / case / "apm.json")[case]["corrected"] or {}

    paths = pd.DataFrame(
        {
            name: {clip.stem: corrected(clip.stem + suffix).get("total_path") for clip in clips}
            for name, suffix in {"as it is": "", **{name: f"-{name}" for name in COPIES}}.items()
        },
        dtype=float,
    )
    spread = (paths.max(axis=1) - paths.min(axis=1)) / paths.mean(axis=1)
    others = {name: [corrected(case).get(name) for case in paths.index] for name in ("total_path_mm", "measured_share")}
    print(paths.assign(range=spread, **others).round(3).to_string())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
