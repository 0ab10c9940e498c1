"""From a recording to its instruments' tracks, frame by frame. The pipeline and the commands both come here."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lapbench.analysis.one_pass import HALF_PIXEL, Observations, OnePass, Shot, at_most
from lapbench.core.params import Params
from lapbench.core.progress import progress
from lapbench.data.boxes import BOX, IDENTITIES, UNKNOWN_TOOL, looked_at, present, usual_step_s, with_empty_frames
from lapbench.motion.apm import sampled_frames
from lapbench.motion.scene import Scene
from lapbench.scene.camera import Cover
from lapbench.scene.status import Status, StatusParams
from lapbench.tracking.anchoring import fill_in, pixels_explain_boxes
from lapbench.tracking.follow_settings import FollowParams
from lapbench.tracking.grey_bar import WEIGHTS, BarReader
from lapbench.tracking.linking import link
from lapbench.tracking.protocol import Tracker
from lapbench.tracking.sightings import find_sightings, from_box
from lapbench.video.frames import Frame
from lapbench.video.recordings import Recording

if TYPE_CHECKING:
    from lapbench.detection.detector import Detector
    from lapbench.detection.settings import DetectParams

# A tracker is told this score, at least, of an instrument that the masks bear out.
BORNE_OUT = 0.7


@dataclass(frozen=True)
class FollowSettings:
    """The params that following takes."""

    follow: FollowParams
    status: StatusParams

    @classmethod
    def read(cls, params: Params) -> "FollowSettings":
        """From a study's params."""
        return cls(params.read("follow", FollowParams), params.read("status", StatusParams))


@dataclass(frozen=True)
class Followed:
    """One case, ready for `motion.apm.measure`."""

    tracks: pd.DataFrame
    """A box table of every frame that was followed, with tips, steps and shafts."""
    scene: Scene


def _named(rows: pd.DataFrame, params: FollowParams, step_s: float) -> pd.DataFrame:
    """For a detector with masks: the sightings that are believed, with the tool that each tracklet's boxes vote for.

    A tracklet that no box names is `unknown`. Where the mask shows nothing, the boxes must be all the surer.
    """
    tracklets = rows.groupby("tracklet")
    sightings = tracklets.size()
    votes = rows.groupby(["tracklet", "tool"])["score"].sum().div(sightings, level="tracklet")
    best = votes.sort_values(kind="stable").reset_index(name="support").groupby("tracklet").last()
    support = best["support"].reindex(sightings.index, fill_value=0.0)
    names = best["tool"].reindex(sightings.index)
    names = names.where(support >= names.map(params.name_score_by_tool).fillna(params.name_score), UNKNOWN_TOOL)
    is_masked = tracklets["shaft_deg"].count() >= sightings / 3
    lasts = sightings * step_s >= params.least_unnamed_s
    is_sure = (support >= params.unmasked_score) | (names.isin(params.barless_tools) & lasts)
    believed = is_sure | (is_masked & (lasts | (support >= params.box_score)))
    rows = rows.assign(tool=rows["tracklet"].map(names), score=rows["score"].fillna(0.0))
    return rows[rows["tracklet"].isin(believed.index[believed])]


def _step_s(frames: pd.DataFrame) -> float:
    return float(np.nan_to_num(usual_step_s(frames["time_s"].to_numpy()), nan=1.0))


def _frames_of(case: str, scene: Scene, size: tuple[int, int]) -> pd.DataFrame:
    return scene.frames[["frame", "time_s"]].assign(case=case, width=size[0], height=size[1])


def _tracks(sighted: pd.DataFrame, observed: Observations, frames: pd.DataFrame, params: FollowParams) -> pd.DataFrame:
    """The box table of all `frames`, from the sightings with their identities."""
    scene = observed.scene
    rows = fill_in(sighted, observed.steps, scene.frames, params.anchor_s, params.coast_s)
    rows = rows.merge(scene.frames.drop(columns="time_s"))
    size = tuple(frames[["width", "height"]].iloc[0])
    in_view = rows["detected"] | (scene.view.depth(rows["tip"].to_numpy(), size) > 0)
    rows = rows[in_view & (rows["status"] == Status.INSIDE)].reset_index(drop=True)
    from_centre = rows["tip"] - rows["step"] - scene.view.centre
    tissue_steps = ((rows["turn"] - 1) * from_centre + rows["shift"]).to_numpy()
    for at in rows.groupby("track").indices.values():
        track = rows.iloc[at]
        if track["shaft_deg"].notna().any():
            continue
        if pixels_explain_boxes(track, tissue_steps[at], params.least_explained):
            # With no mask, tissue among the pixels holds the steps back. The anchored tip makes up for that.
            steps = np.diff(track["tip"].to_numpy(), prepend=np.nan)
            rows.loc[at, "step"] = np.where(track["step"].notna() & (track["piece"].diff() == 0), steps, np.nan)
        else:
            rows.loc[at, ["tip", "step"]] = np.column_stack([track["anchor"], np.full(len(at), np.nan)])
    rows = rows[rows["tip"].notna()]
    tips = rows["tip"].to_numpy()
    steps = np.where(rows["step"].isna(), complex(np.nan, np.nan), rows["step"])
    rows = rows.assign(
        case=frames["case"].iloc[0], tip_x=tips.real, tip_y=tips.imag, step_x=steps.real, step_y=steps.imag
    )
    rows.loc[~rows["detected"], BOX] = rows.loc[~rows["detected"], BOX].clip(0, list(size * 2), axis=1)
    whole = dict.fromkeys(rows.columns.intersection(list(IDENTITIES.values())), "Int64")
    return with_empty_frames(rows.astype(whole | {"detected": "boolean"}), frames)


def _detect_and_follow(
    case: str, recording: Recording, detector: "Detector", detect: "DetectParams", settings: FollowSettings
) -> tuple[pd.DataFrame, Observations]:
    """All of the detector's boxes, each with its `row` in its frame, and what following them found."""
    params = settings.follow
    one_pass = OnePass(recording, params, settings.status, lead_s=1 / detect.fps)
    waiting: deque[Shot] = deque()

    def sampled_images() -> Iterator[np.ndarray]:
        frames = recording.marked_frames(detect.fps, between=not recording.stills and 1 / detect.fps < params.coast_s)
        for frame, shot in progress(at_most(frames, params.fps), f"Following the instruments in {case}"):
            waiting.append(shot)
            if shot.sampled:
                yield frame.image

    is_barless = np.isin(detector.tools, params.barless_tools)
    found = [np.empty((0, 7))]
    bars = BarReader()
    for prediction in detector.predictions(sampled_images(), detect.imgsz, detect.conf, detect.iou):
        while not waiting[0].sampled:
            one_pass.see(waiting.popleft())
        shot = waiting.popleft()
        picture = one_pass.see(shot)
        boxes = prediction.boxes
        working = np.column_stack([one_pass.to_working(boxes[:, :4]), boxes[:, 4]])
        sightings = find_sightings(
            picture, working, is_barless[boxes[:, 5].astype(int)], prediction.mask_logits, params
        )
        one_pass.sight(sightings)
        if not detector.has_masks:
            followed = {each.row: boxes[each.row, :4] * one_pass.scale for each in sightings if each.row is not None}
            bars.see(shot.index, shot.time_s, shot.image, followed)
        found.append(np.column_stack([np.full(len(boxes), shot.index), boxes]))
    for shot in waiting:
        one_pass.see(shot)
    table = detector.box_rows(case, np.concatenate(found))
    table["row"] = table.groupby("frame").cumcount()
    if not detector.has_masks:
        table[WEIGHTS] = pd.Series(bars.column(table["frame"], table["row"]), table.index, object)
    return table, one_pass.finish()


def follow_video(
    case: str,
    recording: Recording,
    detector: "Detector",
    detect: "DetectParams",
    tracker: Tracker,
    settings: FollowSettings,
) -> Followed:
    """Detects at `detect.fps`, follows each instrument through the frames between, and gives identities.

    The video is decoded once, unless the tracker needs its pixels. Time with nothing to measure has no boxes.
    """
    boxes, observed = _detect_and_follow(case, recording, detector, detect, settings)
    scene = observed.scene
    frames = _frames_of(case, scene, recording.size())
    sampled = scene.frames["sampled"] & (scene.frames["status"] == Status.INSIDE)
    step_s = _step_s(frames[scene.frames["sampled"]])
    if recording.stills:  # The time between two runs of stills was not seen, and does not count.
        frames["run"] = (frames["time_s"].diff() > 1.5 * step_s).cumsum() + 1
    rows = observed.sightings.merge(boxes, how="left", on=["frame", "row"], suffixes=("_mask", ""))
    for corner in BOX:
        rows[corner] = rows[corner].fillna(rows.pop(f"{corner}_mask"))
    rows = rows.assign(case=case, detected=rows["row"] >= 0)
    in_view = np.abs(rows["anchor"] - scene.view.centre) < 0.52 * scene.view.diameter  # And so not in an inset.
    rows = told = rows[in_view & rows["frame"].isin(frames.loc[sampled, "frame"])]
    if detector.has_masks:
        rows = _named(rows, settings.follow, step_s)
        told = rows.assign(score=rows["score"].clip(lower=BORNE_OUT))
    table = frames[sampled].merge(told.drop(columns=["anchor", "row"]), how="left")
    linked = present(link(table, tracker, {case: recording}))
    identities = list(linked.columns.intersection(list(IDENTITIES.values())))
    given = linked.reindex(columns=["frame", "tracklet", "tool", *identities]).astype({"tracklet": int})
    rows = rows.drop(columns=["tool", "case", WEIGHTS], errors="ignore")
    rows = rows.merge(given, how="left", on=["frame", "tracklet"])
    return Followed(_tracks(rows, observed, frames, settings.follow), scene)


def _table_frames(recording: Recording, frames: pd.DataFrame) -> Iterator[tuple[Frame, bool]]:
    """The recording from a table's first frame to its last, each marked by whether the table lists it."""
    listed = set(frames["frame"])
    first = min(listed)
    for frame in recording.frames_at(listed, frames[["width", "height"]].iloc[0], between=not recording.stills):
        if frame.index >= first and (recording.counts(frame) or frame.index in listed):
            yield frame, frame.index in listed


def _covers(rows: pd.DataFrame, one_pass: OnePass) -> Mapping[int, list[Cover]]:
    """By frame, what the instruments of a table that has been followed before hide."""
    rows = rows.reindex(columns=["frame", "track", "tip_x", "tip_y", "shaft_deg", *BOX])
    angles = np.radians(rows.groupby("track")["shaft_deg"].ffill(limit=50))
    directions = np.nan_to_num(np.exp(1j * angles.to_numpy(float)))
    tips = (rows["tip_x"] + 1j * rows["tip_y"]).to_numpy() * one_pass.scale - HALF_PIXEL
    radii = np.maximum(rows["x2"] - rows["x1"], rows["y2"] - rows["y1"]).to_numpy() * one_pass.scale / 2
    covers = [Cover(*each) for each in zip(tips, np.where(directions == 0, radii, radii / 3), directions, strict=True)]
    return {frame: [covers[row] for row in at] for frame, at in rows.groupby("frame").indices.items()}


def follow_table(table: pd.DataFrame, recording: Recording, settings: FollowSettings) -> Followed:
    """For one case's tracks from anywhere. Each box is followed by the pixels in it.

    A table that has tips already keeps them, and only the camera is followed.
    """
    listed = looked_at(table)
    case = listed["case"].iloc[0]
    rows = present(table).dropna(subset="track").reset_index(drop=True)
    one_pass = OnePass(recording, settings.follow, settings.status, lead_s=_step_s(listed))
    has_tips = "tip_x" in rows and rows["tip_x"].notna().all()
    covers = _covers(rows, one_pass) if has_tips else {}
    rows_of = {} if has_tips else rows.groupby("frame").indices
    boxes = one_pass.to_working(rows[BOX].to_numpy(float))
    identities = rows["track"].to_numpy(int)
    hidden: list[Cover] = []
    for _, shot in progress(at_most(_table_frames(recording, listed), settings.follow.fps), f"Following {case}"):
        picture = one_pass.see(shot, hidden)
        hidden = covers.get(shot.index, [])
        if shot.index in rows_of:
            at = rows_of[shot.index]
            one_pass.sight([from_box(picture, boxes[row], row) for row in at], identities[at].tolist())
    observed = one_pass.finish(rows)
    scene = _on_the_tables_clock(observed.scene, listed)
    frames = _frames_of(case, scene, one_pass.size)
    if "run" in listed:
        frames["run"] = listed.set_index("frame")["run"].reindex(frames["frame"], method="ffill").to_numpy()
    if has_tips:
        if "detected" in rows:  # The table lists more frames than its detector saw.
            scene = Scene(scene.view, scene.frames.assign(sampled=sampled_frames(rows, scene.frames)))
        return Followed(with_empty_frames(rows, frames), scene)
    kept = rows.columns.intersection([*BOX, "tool", "score", *IDENTITIES.values()])
    sighted = observed.sightings.drop(columns=BOX).join(rows[kept], on="row").assign(detected=True)
    sighted = sighted.assign(score=sighted.get("score", 1.0))
    return Followed(_tracks(sighted, Observations(scene, sighted, observed.steps), frames, settings.follow), scene)


def _on_the_tables_clock(scene: Scene, listed: pd.DataFrame) -> Scene:
    """A table's times need not count from the same start as the recording's."""
    frames = scene.frames
    shared = frames.merge(listed, on="frame", suffixes=("", "_table"))
    if shared.empty:
        return scene
    offsets = np.interp(frames["frame"], shared["frame"], shared["time_s_table"] - shared["time_s"])
    return Scene(scene.view, frames.assign(time_s=(frames["time_s"] + offsets).round(6)))
