"""Which cases cannot be trusted. They are shown and marked, and count in no rank and no correlation."""

from pydantic import NonNegativeFloat

from lapbench.core.params import Fraction, Section
from lapbench.report.glossary import Apms
from lapbench.report.text import clock


class TrustParams(Section):
    min_counted_s: NonNegativeFloat
    min_measured_share: Fraction
    max_doubtful_share: Fraction


def has_figures(apms: Apms) -> bool:
    """False where there was nothing to measure, as in a clip that was filmed inside the trocar."""
    return bool(apms["corrected"]) or (apms["duration_s"] > 0 and apms["pixel"]["working_area"] is not None)


def why_not_trusted(apms: Apms, params: TrustParams, doubtful_share: float = 0.0) -> str | None:
    """A sentence, or None for a case that may be compared. `doubtful_share` is of the instruments' time in view."""
    had_video = bool(apms.get("coverage"))
    if not has_figures(apms):
        return apms["corrected_reason"] if had_video else "No instrument was tracked in the time that counts."
    if had_video and not apms["corrected"]:
        return apms["corrected_reason"]
    if apms["duration_s"] < params.min_counted_s:
        return f"Only {clock(apms['duration_s'])} of the video counts."
    if had_video and apms["coverage"]["measured_share"] < params.min_measured_share:
        return f"Only {apms['coverage']['measured_share']:.0%} of the instruments' time in view was measured."
    if doubtful_share > params.max_doubtful_share:
        return f"{doubtful_share:.0%} of the instruments' time in view is in doubtful tracks."
    return None
