"""What makes a simulated operation difficult, the grades that follow, and raters who sometimes misjudge it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

# Adhesions: none, at the neck, to the body, covering most, hiding all.
# Inflammation: normal, hyperaemic, necrotic. Fat on the pedicle: little, laden, obscuring.
SHARE_OF_LEVEL = {
    "adhesions": (0.26, 0.22, 0.20, 0.21, 0.11),
    "inflammation": (0.62, 0.26, 0.12),
    "fat": (0.56, 0.30, 0.14),
}
CORRELATION = 0.75
# The chance that each rater sees a finding one level too low, and one level too high.
RATERS = {"simulated_1": (0.06, 0.06), "simulated_2": (0.13, 0.04), "simulated_3": (0.05, 0.13)}


@dataclass(frozen=True)
class Finding:
    name: str
    level: int
    start_s: float
    end_s: float


def grades(levels: Mapping[str, int]) -> dict[str, int]:
    """Parkland and Nassar take the worst finding. Sugrue bands their sum; the bands are the phantom's own."""
    adhesions, inflammation, fat = (levels[name] for name in SHARE_OF_LEVEL)
    return {
        "parkland": max(adhesions + 1, (1, 3, 5)[inflammation]),
        "sugrue": (1, 1, 2, 3, 3, 4, 4, 5, 6)[adhesions + inflammation + fat],
        "nassar": max((1, 1, 2, 3, 4)[adhesions], (1, 2, 4)[inflammation], fat + 1),
    }


def draw_findings(
    rng: np.random.Generator, onset_s: tuple[float, float], in_view_s: float | None, duration_s: float
) -> list[Finding]:
    """Levels rise together with a hidden severity. When a finding shows does not depend on its level."""
    severity = rng.standard_normal()
    findings = []
    for name, shares in SHARE_OF_LEVEL.items():
        rank = ndtr(CORRELATION * severity + np.sqrt(1 - CORRELATION**2) * rng.standard_normal())
        start_s = rng.uniform(*onset_s)
        end_s = duration_s + 1 if in_view_s is None else start_s + in_view_s
        findings.append(Finding(name, int(np.searchsorted(np.cumsum(shares)[:-1], rank)), start_s, end_s))
    return findings


def rate(rng: np.random.Generator, findings: list[Finding]) -> dict[str, dict[str, int]]:
    """Each rater's grade on each scale."""
    ratings = {}
    for rater, (low, high) in RATERS.items():
        slips = rng.choice([-1, 0, 1], len(findings), p=[low, 1 - low - high, high])
        seen = {
            finding.name: int(np.clip(finding.level + slip, 0, len(SHARE_OF_LEVEL[finding.name]) - 1))
            for finding, slip in zip(findings, slips, strict=True)
        }
        ratings[rater] = grades(seen)
    return ratings
