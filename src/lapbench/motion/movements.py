"""Single movements between rests, and how two hands go together."""

from itertools import combinations

import numpy as np
import pandas as pd

from lapbench.motion.settings import CorrectedParams
from lapbench.motion.smoothness import log_dimensionless_jerk, sparc

# Two instruments' speeds are compared only if they share the view for this long.
TOGETHER_S = 10.0
FEWEST_SAMPLES = 5


def mark_movements(samples: pd.DataFrame, params: CorrectedParams) -> pd.DataFrame:
    """Adds `idle`, and `movement`, which numbers the spells of motion that last `min_movement_s`."""
    idle = samples["velocity"] < params.idle_speed
    spell = ((idle != idle.shift()) | (samples["stretch"].diff() != 0)).cumsum()
    moving = ~idle & (samples.groupby(spell)["lasts_s"].transform("sum") >= params.min_movement_s)
    return samples.assign(idle=idle, movement=spell.where(moving))


def describe_movements(samples: pd.DataFrame) -> pd.DataFrame:
    """By movement: its `chord` and `path` in diameters, and `sparc` and `ldlj` where it has the samples for them."""
    heading = samples["heading"].to_numpy()
    lasts_s = samples["lasts_s"].to_numpy()
    rows = []
    for number, at in samples.groupby("movement").indices.items():
        speed = np.abs(heading[at])
        step_s = lasts_s[at[0]]
        smoothness = [np.nan, np.nan]
        if len(at) >= FEWEST_SAMPLES:
            smoothness = [sparc(speed, step_s), log_dimensionless_jerk(speed, step_s)]
        rows.append((number, abs(heading[at].sum()) * step_s, speed.sum() * step_s, *smoothness))
    return pd.DataFrame(rows, columns=["movement", "chord", "path", "sparc", "ldlj"], dtype=float).set_index("movement")


def bimanual(samples: pd.DataFrame) -> float:
    """The correlation of two instruments' speeds while both are in view, averaged over the pairs by that time."""
    by_frame = [
        rows.groupby("frame").agg(speed=("velocity", "mean"), lasts_s=("lasts_s", "sum"))
        for _, rows in samples.groupby("track")
        if rows["lasts_s"].sum() > TOGETHER_S
    ]
    correlations = []
    shared_s = []
    for first, second in combinations(by_frame, 2):
        both = first.join(second["speed"].rename("other"), how="inner")
        if both["lasts_s"].sum() >= TOGETHER_S and both[["speed", "other"]].std().all():
            correlations.append(both["speed"].corr(both["other"]))
            shared_s.append(both["lasts_s"].sum())
    return float(np.average(correlations, weights=shared_s)) if correlations else np.nan
