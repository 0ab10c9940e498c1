"""Each APM's name, unit and meaning, as a surgeon reads them."""

from typing import NamedTuple


class Term(NamedTuple):
    label: str
    unit: str
    format: str
    meaning: str

    @property
    def column(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


SHARED = {
    "duration_s": Term("Duration", "s", ",.0f", "The video that counts towards these figures."),
    "tool_changes": Term("Tool changes", "", ".0f", "How often one working tool gave way to another kind."),
}
CORRECTED = {
    "path_length": Term("Path length", "views/min", ".2f", "How far a typical instrument's tip travelled in a minute."),
    "path_length_mm": Term(
        "Path length", "mm/min", ",.0f", "The same, scaled by the shaft's width. Motion in depth is not counted."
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
    "total_path": Term("Total path", "views", ".1f", "Summed over the instruments."),
}
PIXEL = {
    "path_length": Term("Path length", "px/min", ",.0f", "How far a typical instrument's box travelled in a minute."),
    "velocity": Term("Speed", "px/s", ",.0f", "The boxes' mean speed while in view."),
    "working_area": Term("Working area", "px²", ",.0f", "The rectangle that holds nearly all of a box's positions."),
    "acceleration": Term("Acceleration", "px/s²", ",.0f", "How fast the boxes' velocity changed."),
    "jerk": Term("Jerk", "px/s³", ",.0f", "How fast their acceleration changed."),
    "total_path": Term("Total path", "px", ",.0f", "Summed over the instruments."),
}
HEADLINE = (
    "duration_s",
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
