"""Params of following instruments from frame to frame. Lengths are in pixels of a picture 240 lines high."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from lapbench.core.params import Fraction, Section
from lapbench.data.boxes import ToolName
from lapbench.scene.camera import CameraParams


class ShaftParams(Section):
    """How instruments are read from a mask."""

    least_area_px: PositiveInt
    gap_px: NonNegativeInt
    head_widths: NonNegativeFloat
    least_shaft_widths: PositiveFloat
    least_taper: Fraction
    waist: Fraction


class AlignParams(Section):
    """How an instrument's pixels are found again in the next frame."""

    points: PositiveInt
    reach_px: PositiveFloat
    focus_px: PositiveFloat
    inset_px: NonNegativeInt
    edge_weight: Fraction
    iterations: PositiveInt
    outlier_factor: PositiveFloat
    search_px: PositiveInt
    zoom_sd: PositiveFloat
    turn_sd: PositiveFloat
    least_match: Fraction


class EchoParams(Section):
    """When two tracklets are taken for parts of one instrument."""

    near_px: NonNegativeFloat
    most_apart: NonNegativeFloat
    most_turn_deg: NonNegativeFloat
    least_travel_px: NonNegativeFloat


class FollowParams(Section):
    """The `follow` section of params.yaml."""

    fps: PositiveFloat
    max_step_s: PositiveFloat
    coast_s: NonNegativeFloat
    box_score: Fraction
    unmasked_score: Fraction
    name_score: Fraction
    name_score_by_tool: dict[ToolName, Fraction]
    barless_tools: list[ToolName]
    least_unnamed_s: NonNegativeFloat
    anchor_s: PositiveFloat
    stray_px: PositiveFloat
    sighting_sd_px: PositiveFloat
    leaving_s: NonNegativeFloat
    least_explained: Fraction
    shaft: ShaftParams
    align: AlignParams
    echo: EchoParams
    camera: CameraParams
