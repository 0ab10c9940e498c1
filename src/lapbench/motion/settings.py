"""Params of the APMs."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat

from lapbench.core.params import Fraction, Section
from lapbench.data.boxes import ToolName
from lapbench.motion.tool_changes import ToolChangeParams


class CorrectedParams(Section):
    """`motion.corrected` in params.yaml."""

    max_hz: Annotated[float, Field(gt=0, le=50)]
    idle_speed: PositiveFloat
    min_movement_s: NonNegativeFloat
    bridge_s: NonNegativeFloat
    unseen_s: NonNegativeFloat
    rim: Fraction
    min_coverage: Fraction
    min_total_coverage: Fraction
    shaft_mm: PositiveFloat
    shaft_mm_by_tool: dict[ToolName, PositiveFloat]
    several_widths: list[ToolName]
    width_s: PositiveFloat
    view_angle_deg: Annotated[float, Field(gt=0, lt=180)]
    holding_tools: list[ToolName]
    errors: dict[str, dict[str, NonNegativeFloat]]


class MotionParams(Section):
    """The `motion` section of params.yaml."""

    window_s: PositiveFloat
    order: Annotated[int, Field(ge=3, le=7)]
    gap_s: NonNegativeFloat
    tool_changes: ToolChangeParams
    corrected: CorrectedParams
