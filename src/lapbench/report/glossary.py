"""Each APM's name, unit and meaning, as a surgeon reads them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lapbench.report.text import clock, formatted

# One case's entry of apm.json, or a part of it.
Apms = Mapping[str, Any]


class Term(NamedTuple):
    """How one figure is shown."""

    label: str
    unit: str
    format: str
    meaning: str

    @property
    def column(self) -> str:
        """Its heading in a table."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


SHARED = {
    "duration_s": Term(
        "Duration", "s", ",.0f", "The time that counts towards these figures, without what was left out."
    ),
    "tool_changes": Term("Tool changes", "", ".0f", "How often one working tool gave way to another kind."),
}
PER_KIND = "Paths of one kind of tool, such as two graspers, are added up, and the kinds are averaged by time in view."
CORRECTED = {
    "path_length": Term("Path per kind of tool", "views/min", ".2f", f"How far the tips went in a minute. {PER_KIND}"),
    "path_length_mm": Term(
        "Scaled path per kind of tool",
        "mm/min",
        ",.0f",
        "The same in millimetres, scaled by the shaft's width. Motion in depth is not counted.",
    ),
    "velocity": Term("Speed", "views/s", ".3f", "The tips' mean speed while in view."),
    "idle_share": Term("Idle", "", ".0%", "The share of their time in view that the tips were still."),
    "movements": Term("Movements", "", ",.0f", "How often a tip set off from rest."),
    "economy": Term(
        "Economy", "", ".2f", "Straight distance over distance travelled, in each movement. 1 is a straight line."
    ),
    "sparc": Term(
        "Smoothness, SPARC", "", ".2f", "Of a typical movement. One even reach is about −1.4; lower is more hesitant."
    ),
    "bimanual": Term("Both hands", "", "+.2f", "+1 if two instruments speed up together, −1 if they take turns."),
    "camera_motion": Term(
        "Camera motion", "views/min", ".2f", "How far the picture slid. It is taken out of the other figures."
    ),
    "working_area": Term("Working area", "views²", ".3f", "The rectangle that holds nearly all of a tip's positions."),
    "depth_mm": Term("Depth", "mm", ".0f", "A rough distance from the camera to the tips."),
    "acceleration": Term("Acceleration", "views/s²", ".3f", "How fast the tips' velocity changed."),
    "jerk": Term("Jerk", "views/s³", ".2f", "How fast their acceleration changed."),
    "ldlj": Term("Log dimensionless jerk", "", ".1f", "Another measure of smoothness."),
    "idle_s": Term("Idle time", "s", ",.0f", "Summed over the instruments."),
    "shaft_angle_deg": Term("Shaft angle", "°", ".0f", "Where the shaft comes from, clockwise from the right."),
    "shaft_spread_deg": Term("Shaft angle spread", "°", ".0f", "How much that direction varied."),
    "total_path": Term("Path of all instruments", "views", ".1f", "Every tip's path, added up."),
    "total_path_mm": Term(
        "Scaled path of all instruments", "mm", ",.0f", "The same in millimetres, by the shaft's width."
    ),
}
PIXEL = {
    "path_length": Term("Path per kind of tool", "px/min", ",.0f", f"How far the boxes went in a minute. {PER_KIND}"),
    "velocity": Term("Speed", "px/s", ",.0f", "The boxes' mean speed while in view."),
    "working_area": Term("Working area", "px²", ",.0f", "The rectangle that holds nearly all of a box's positions."),
    "acceleration": Term("Acceleration", "px/s²", ",.0f", "How fast the boxes' velocity changed."),
    "jerk": Term("Jerk", "px/s³", ",.0f", "How fast their acceleration changed."),
    "total_path": Term("Path of all instruments", "px", ",.0f", "Every box's path, added up."),
}
# For a row that is one instrument, where nothing is added up.
OF_ONE_INSTRUMENT = CORRECTED | {
    "path_length": Term("Path length", "views/min", ".2f", "How far its tip went in a minute of the video."),
    "path_length_mm": Term("Scaled path length", "mm/min", ",.0f", "The same in millimetres."),
    "total_path": Term("Whole path", "views", ".1f", "How far its tip went in all."),
    "total_path_mm": Term("Scaled whole path", "mm", ",.0f", "The same in millimetres."),
}
HEADLINE = (
    "duration_s",
    "total_path",
    "total_path_mm",
    "path_length",
    "path_length_mm",
    "velocity",
    "idle_share",
    "movements",
    "economy",
    "sparc",
    "bimanual",
    "tool_changes",
    "camera_motion",
    "working_area",
)
CORRECTED_TEXT = "Lengths are in views: 1 is the width of the endoscope's circle. The camera's own motion is taken out."
PIXEL_TEXT = (
    "Motion of the boxes in the picture, as Arad et al. define it. It includes the camera's own motion, and compares "
    "only between videos of one size and frame rate."
)
NO_VERDICT = "These figures describe motion. They do not grade the surgeon: more speed or jerk is not worse surgery."
NOT_RANKED = "Figures in views or pixels depend on how near the camera was, so cases are not ranked on them."
# Why time is left out, by a frame's status.
LEFT_OUT = {
    "outside": "outside the body",
    "trocar": "inside the trocar",
    "no_signal": "no signal",
    "frozen": "frozen picture",
}
SOMEONE_ELSES = "excluded or someone else's"
UNSEEN = "not looked at"


def terms_of(apms: Apms) -> dict[str, Term]:
    """The terms of a case's leading figures: the corrected ones if it has them, and otherwise those in pixels."""
    return SHARED | (CORRECTED if apms["corrected"] else PIXEL)


def value_and_unit(key: str, term: Term, value: float) -> tuple[str, str]:
    """A figure as it reads outside a table, where a duration is written as on a clock."""
    if key == "duration_s":
        return clock(value), "min:s" if round(value) < 3600 else "h:min:s"
    return formatted(value, term.format), term.unit
