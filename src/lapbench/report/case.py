"""One case's motion, for its surgeon."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lapbench.report import figures
from lapbench.report.cohort import table_of, terms_of
from lapbench.report.glossary import CORRECTED, CORRECTED_TEXT, HEADLINE, NO_VERDICT, PIXEL, PIXEL_TEXT, SHARED
from lapbench.report.page import MetricCard, ReportSection, ReportTable, Timeline, clock

FEWEST_PEERS = 3

Results = Mapping[str, Any]


def _standing(value: float, peers: pd.Series) -> str:
    if len(peers := peers.dropna()) < FEWEST_PEERS:
        return ""
    return f"Of {len(peers)} other cases, {(peers < value).sum()} lower and {(peers > value).sum()} higher."


def _coverage(apms: Results) -> str:
    text = f"Frames looked at per second: {apms['fps'] or 0:.3g}."
    if coverage := apms.get("coverage"):
        text += (
            f" {coverage['measured_share']:.0%} of the instruments' time in view was measured. Left out: "
            f"{clock(coverage['outside_s'])} outside the body, and {clock(coverage['camera_unknown_s'])} in which the "
            "camera's motion could not be told."
        )
    return text + (
        f" {clock(apms['left_out_s'])} is marked as excluded or someone else's." if apms["left_out_s"] else ""
    )


def overview_section(apms: Results, values: Results, peers: pd.DataFrame, synthetic: bool) -> ReportSection:
    """`values` are the case's leading figures, and `peers` those of the other cases that were measured alike."""
    terms, withheld = terms_of(apms), (apms["corrected"] or {}).get("withheld", {})
    cards = [
        MetricCard(term.label, "–", "", f"Withheld: {withheld.get(key, 'too little was tracked')}.", "")
        if values[key] is None
        else MetricCard(
            term.label,
            *((clock(values[key]), "min:s") if key == "duration_s" else (format(values[key], term.format), term.unit)),
            term.meaning,
            _standing(values[key], peers.get(key, pd.Series())),
        )
        for key in HEADLINE
        if (term := terms.get(key))
    ]
    units = CORRECTED_TEXT if apms["corrected"] else f"{apms['corrected_reason']} {PIXEL_TEXT}"
    return ReportSection("At a glance", f"{NO_VERDICT} {units} {_coverage(apms)}", cards=cards, synthetic=synthetic)


def _spans(rows: pd.DataFrame, lane: str, kind: str, step_s: float, end_s: float) -> pd.DataFrame:
    """Joins times into spans, across gaps too short to see."""
    spell = (rows["time_s"].diff() > max(1.5 * step_s, end_s / 1000)).cumsum()
    spans = rows["time_s"].groupby(spell).agg(start_s="min", end_s="max")
    return spans.assign(end_s=spans["end_s"] + step_s, lane=lane, kind=kind)


def instrument_names(tracks: pd.DataFrame) -> dict[int, str]:
    """`hook`, or `grasper 2` where there are several."""
    tools = tracks.dropna(subset="track").groupby("track")["tool"].first()
    numbers = " " + (tools.groupby(tools).cumcount() + 1).astype(str)
    return (tools.str.replace("_", " ") + numbers.where(tools.duplicated(keep=False), "")).to_dict()


def timeline_section(
    tracks: pd.DataFrame,
    frames: pd.DataFrame,
    samples: pd.DataFrame | None,
    fps: float,
    video: str | None,
    synthetic: bool,
) -> ReportSection:
    """`frames` has `phase`, `own` and perhaps `inside`; `samples` says when each tip was idle."""
    step_s, names = 1 / fps, instrument_names(tracks)
    end_s = float(frames["time_s"].max()) + step_s
    tools = tracks.dropna(subset="track")
    # A tracker that gives hundreds of identities would give as many lanes.
    lanes = tools["track"].map(names) if len(names) <= figures.MOST_INSTRUMENTS else tools["tool"]
    parts = [(rows, f"Phase: {phase}", "phase") for phase, rows in frames.groupby("phase", sort=False)]
    for lane, rows in tools.groupby(lanes):
        parts.append((rows, lane, "in view"))
        if samples is not None:
            parts.append(
                (samples[samples["idle"] & samples["track"].isin(rows["track"])].sort_values("time_s"), lane, "idle")
            )
    parts.append((frames[~frames["own"]], "Not counted", "left out"))
    parts.append((frames[~frames.get("inside", frames["own"] | True)], "Outside the body", "left out"))
    spans = pd.concat(_spans(*part, step_s, end_s) for part in parts)[["lane", "kind", "start_s", "end_s"]]
    text = "When each instrument was in view" + ", and when its tip was still" * (samples is not None) + "."
    table = ReportTable(
        "timeline",
        "Timeline",
        spans,
        {"start_s": ".1f", "end_s": ".1f"},
        "Gaps under a thousandth of the video are closed.",
        True,
    )
    text += " Click the timeline to go there in the video." * bool(video)
    return ReportSection("Timeline", text, [table], timeline=Timeline(spans, end_s, video), synthetic=synthetic)


def detail_section(
    apms: Results, tracks: pd.DataFrame, paths: pd.DataFrame, heat: np.ndarray, synthetic: bool
) -> ReportSection:
    """`paths` has `track, stretch, x, y`."""
    names, tables = instrument_names(tracks), []
    if apms["corrected"]:
        rows = [({"Instrument": names[int(track)]}, own) for track, own in apms["corrected"]["instruments"].items()]
        main = {key: term for key, term in CORRECTED.items() if key in (*HEADLINE, "depth_mm", "shaft_angle_deg")}
        tables.append(table_of("instruments", "By instrument", rows, main))
        reasons = "".join(
            f"{CORRECTED[key].label}: withheld, as {why}. "
            for key, why in apms["corrected"]["withheld"].items()
            if key in CORRECTED
        )
        rows = [({"Instrument": "All"}, apms["corrected"]), *rows]
        tables.append(table_of("corrected", "All corrected figures", rows, CORRECTED, reasons, folded=True))
    if apms["phases"]:
        terms = {key: term for key, term in terms_of(apms).items() if key in HEADLINE}
        basis = "corrected" if apms["corrected"] else "pixel"
        rows = [({"Phase": phase}, own | (own[basis] or {})) for phase, own in apms["phases"].items()]
        tables.append(table_of("phases", "By phase", rows, terms))
    rows = [({"Tool": tool, "In view (s)": own["time_in_view_s"]}, own) for tool, own in apms["tools"].items()]
    rows.append(({"Tool": "All"}, apms | apms["pixel"]))
    tables.append(
        table_of(
            "pixel",
            "The paper's APMs, in pixels",
            rows,
            PIXEL | {"duration_s": SHARED["duration_s"]},
            PIXEL_TEXT,
            folded=bool(apms["corrected"]),
        )
    )
    pictures = [figures.heat_maps("heat_map", {"": heat}, synthetic)]
    if len(paths):
        unit = "views" if apms["corrected"] else "pixels"
        pictures.append(figures.trajectories(paths.assign(name=paths["track"].map(names)), unit, synthetic))
    return ReportSection("Instruments", "Where and how each one moved.", tables, pictures, synthetic)
