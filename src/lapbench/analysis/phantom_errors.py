"""On the phantom, each APM's error against the true tip paths: the paper's method and ours."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from lapbench.analysis.instruments import FollowSettings, follow_table
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.phantom.operation import Operation, PhantomParams
from lapbench.phantom.true_motion import true_apms
from lapbench.video.recordings import Recording


def _in_diameters(apms: Mapping[str, Any], operation: Operation) -> dict[str, float | None]:
    """The paper's figures, given the view's true diameter for free."""
    diameter = 2 * operation.camera.view.radius
    units = {"working_area": diameter**2}
    return {name: value and value / units.get(name, diameter) for name, value in apms["pixel"].items()}


def case_errors(
    true_boxes: pd.DataFrame,
    detected: Mapping[str, Any],
    recording: Recording,
    phantom: PhantomParams,
    motion: MotionParams,
    settings: FollowSettings,
) -> pd.DataFrame:
    """Relative errors of one case, by `boxes` and `method`. `detected` holds its APMs from the detector's boxes."""
    number = Operation.number_of(true_boxes["case"].iloc[0])
    truth = pd.Series(true_apms(phantom, number, true_boxes))
    followed = follow_table(true_boxes, recording, settings)
    rows = []
    for boxes, apms in (("True", measure(followed.tracks, motion, followed.scene).apms), ("Detected", detected)):
        by_method = {
            "The paper's": _in_diameters(apms, Operation(phantom, number)),
            "Corrected": apms["corrected"] or {},
        }
        for method, values in by_method.items():
            found = pd.Series({name: values.get(name) for name in truth.index}, dtype=float)
            errors = (found / truth - 1).abs()
            rows.append({"boxes": boxes, "method": method, **errors, "measured_share": values.get("measured_share")})
    return pd.DataFrame(rows).astype({"measured_share": float})


def median_errors(cases: Iterable[pd.DataFrame]) -> list[dict[str, Any]]:
    """Over the tables of `case_errors`, with the number of `cases` that gave a path length."""
    groups = pd.concat(cases).groupby(["boxes", "method"], sort=False)
    table = groups.median().assign(cases=groups["path_length"].count()).reset_index()
    return table.astype(object).where(table.notna(), None).to_dict("records")
