"""Params of the APMs."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from lapbench.core.params import Fraction, Section
from lapbench.motion.tool_changes import ToolChangeParams


class CorrectedParams(Section):
    cutoff_hz: Annotated[float, Field(gt=0, le=20)]
    idle_speed: PositiveFloat
    min_movement_s: NonNegativeFloat
    min_coverage: Fraction
    shaft_mm: PositiveFloat
    shaft_mm_by_tool: dict[str, PositiveFloat]
    view_angle_deg: Annotated[float, Field(gt=0, lt=180)]
    holding_tools: list[str]


class MotionParams(Section):
    window_s: PositiveFloat
    order: Annotated[int, Field(ge=3, le=7)]
    gap_s: NonNegativeFloat
    tool_changes: ToolChangeParams
    corrected: CorrectedParams
