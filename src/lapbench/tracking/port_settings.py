"""The settings of the port-aware tracker. params.yaml says what each does."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from lapbench.core.params import Fraction, Section
from lapbench.data.boxes import ToolName

Degrees = Annotated[float, Field(gt=0, le=180)]


class PortParams(Section):
    counts: dict[ToolName, PositiveInt]
    other_count: PositiveInt
    min_score: Fraction
    vote_s: NonNegativeFloat
    min_s: NonNegativeFloat
    view_gap_s: NonNegativeFloat
    body_gap_s: NonNegativeFloat
    same_box_iou: Fraction
    unsure_score: Fraction
    link_iou: Fraction
    missed_s: NonNegativeFloat
    together_share: Fraction
    together_s: NonNegativeFloat
    second_port_gain: NonNegativeFloat
    shaft_error_deg: Degrees
    shaft_wrong_share: Annotated[float, Field(gt=0, le=1)]
    shaft_s: PositiveFloat
    geometry_s: PositiveFloat
    same_port_deg: Degrees
    join_deg: Degrees
    stay_bonus: NonNegativeFloat
    jump_share: Annotated[float, Field(gt=0, le=1)]
    hypotheses: PositiveInt

    def most_of(self, tool: str) -> int:
        """How many instruments of this kind an operation may have."""
        return self.counts.get(tool, self.other_count)
