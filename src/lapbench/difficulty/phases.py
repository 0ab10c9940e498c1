"""How long each phase lasts in the cases of each grade (the paper's Table 1)."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

WHOLE = "whole_operation"


@dataclass(frozen=True)
class PhaseLength:
    """One phase, in minutes. The lists have an entry for each of `grades`."""

    phase: str
    grades: list[int]
    cases: list[int]
    means: list[float]
    deviations: list[float]
    p_value: float | None
    """Of the Kruskal-Wallis test that the grades do not differ."""


def phase_lengths(phases: pd.DataFrame, truth: Mapping[str, int]) -> list[PhaseLength]:
    """From `case, phase, minutes`. A case that has phases but skips one counts with 0 minutes there."""
    phases = phases[phases["case"].isin(truth)]
    if phases.empty:
        return []
    from scipy.stats import kruskal

    minutes = phases.pivot(index="case", columns="phase", values="minutes")[phases["phase"].unique()].fillna(0)
    minutes[WHOLE] = minutes.sum(axis=1)
    lengths = []
    for phase, values in minutes.items():
        groups = values.groupby(dict(truth))
        comparable = len(groups) > 1 and values.nunique() > 1
        lengths.append(
            PhaseLength(
                phase=phase,
                grades=groups.size().index.tolist(),
                cases=groups.size().tolist(),
                means=groups.mean().tolist(),
                deviations=groups.std().fillna(0).tolist(),
                p_value=float(kruskal(*(group for _, group in groups)).pvalue) if comparable else None,
            )
        )
    return lengths
