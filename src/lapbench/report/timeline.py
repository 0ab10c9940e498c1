"""A case's time in lanes: its phases, its instruments, and what was left out and why."""

import pandas as pd

from lapbench.data.boxes import present
from lapbench.report.charts import MOST_INSTRUMENTS
from lapbench.report.cohort import instrument_names
from lapbench.report.glossary import LEFT_OUT, SOMEONE_ELSES, UNSEEN
from lapbench.report.page import ReportSection, Timeline, table_csv
from lapbench.report.text import counted

# An instrument that was seen for less would have a lane with nothing to see in it.
SHORTEST_LANE_S = 1.0
COLUMNS = ["lane", "kind", "start_s", "end_s"]


def track_names(tracks: pd.DataFrame) -> dict[int, str]:
    """Each track's name on the pages, in the overlay and in a review."""
    return instrument_names(present(tracks).groupby("track")["tool"].first().to_dict())


def spans(times_s: pd.Series, step_s: float, closed_s: float = 0.0) -> pd.DataFrame:
    """Joins frames' times into `start_s, end_s`, across gaps of up to `closed_s`."""
    times_s = times_s.sort_values()
    spell = (times_s.diff() > max(1.5 * step_s, closed_s)).cumsum()
    joined = times_s.groupby(spell).agg(start_s="min", end_s="max")
    return joined.assign(end_s=joined["end_s"] + step_s)


def left_out_reasons(frames: pd.DataFrame) -> pd.Series:
    """Why each frame does not count, in a reader's words. NaN for a frame that counts."""
    return frames["status"].map(LEFT_OUT).where(frames["own"], SOMEONE_ELSES)


def _unseen_spans(frames: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """The time that no frame lasts through. Within a run a frame lasts until the next, and that time counts."""
    ends_s = frames["time_s"] + frames["lasts_s"]
    unseen = pd.DataFrame({"start_s": ends_s.shift(fill_value=0.0), "end_s": frames["time_s"]})
    return unseen[unseen["end_s"] - unseen["start_s"] > step_s]


def unseen_time_s(frames: pd.DataFrame, step_s: float) -> float:
    """The time before the last frame that was not looked at, as where it was excluded before the analysis."""
    unseen = _unseen_spans(frames, step_s)
    return float((unseen["end_s"] - unseen["start_s"]).sum())


def left_out_spans(frames: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """`lane, start_s, end_s` of all time that does not count. The lane is the reason."""
    reasons = left_out_reasons(frames)
    lanes = [spans(rows, step_s).assign(lane=reason) for reason, rows in frames["time_s"].groupby(reasons)]
    lanes.append(_unseen_spans(frames, step_s).assign(lane=UNSEEN))
    return pd.concat([lane for lane in lanes if len(lane)] or lanes, ignore_index=True)


def lasting_tracks(tracks: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """The rows of the tracks that were seen for long enough to draw."""
    rows = present(tracks).dropna(subset="track")
    frames_seen = rows.groupby("track")["frame"].transform("size")
    return rows[(frames_seen > 1) & (frames_seen * step_s >= SHORTEST_LANE_S)]


def timeline_section(
    tracks: pd.DataFrame,
    frames: pd.DataFrame,
    idle: pd.DataFrame | None,
    step_s: float,
    video: str | None,
    synthetic: bool,
) -> ReportSection:
    """`frames` has `time_s, lasts_s, phase, own, status`. `idle` has the `track` and `time_s` of each still sample."""
    end_s = float(frames["time_s"].max()) + step_s
    closed_s = end_s / 1000
    names = track_names(tracks)
    counts = left_out_reasons(frames).isna()
    rows = lasting_tracks(tracks[tracks["frame"].isin(frames.loc[counts, "frame"])], step_s)
    # A tracker that gives hundreds of identities would give as many lanes.
    lanes = rows["track"].map(names) if rows["track"].nunique() <= MOST_INSTRUMENTS else rows["tool"]
    parts = [
        spans(times_s, step_s, closed_s).assign(lane=f"Phase: {phase}", kind="phase")
        for phase, times_s in frames.groupby("phase", sort=False)["time_s"]
    ]
    for lane, seen in rows.groupby(lanes):
        parts.append(spans(seen["time_s"], step_s, closed_s).assign(lane=lane, kind="in view"))
        if idle is not None:
            still_s = idle.loc[idle["track"].isin(seen["track"]), "time_s"]
            # In a long video, closing the gaps between brief rests would paint a busy instrument as idle.
            is_mostly_still = still_s.groupby(still_s // closed_s).transform("size") * step_s >= closed_s / 2
            parts.append(spans(still_s[is_mostly_still], step_s, closed_s).assign(lane=lane, kind="idle"))
    left_out = left_out_spans(frames, step_s)
    parts.append(left_out.assign(lane="Left out: " + left_out["lane"].astype(str), kind="left out"))
    drawn = pd.concat([part for part in parts if len(part)] or parts)[COLUMNS]

    text = "When each instrument was in view" + ("." if idle is None else ", and when its tip was still.")
    if video:
        text += " Click the timeline to go there in the video."
    undrawn = len(names) - rows["track"].nunique()
    if undrawn:
        text += f" Too brief for a lane: {counted(undrawn, 'track')}."
    text += " What lasts less than a thousandth of the video may not show."
    # As a table of the page, an hour's spans would be printed on dozens of sheets.
    files = {"tables/timeline.csv": table_csv(drawn, synthetic)}
    return ReportSection("Timeline", text, timeline=Timeline(drawn, end_s, video), synthetic=synthetic, files=files)
