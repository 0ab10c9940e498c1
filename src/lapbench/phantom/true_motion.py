"""The APMs of a simulated operation's true tip paths, worked out from the geometry alone."""

import numpy as np
import pandas as pd

from lapbench.phantom.camera import Camera
from lapbench.phantom.instruments import Instrument
from lapbench.phantom.operation import Operation, PhantomParams

# A stroke is too quick for the frames of the video to show its true length, so the geometry is sampled at this rate.
TRUTH_FPS = 100
RATES = ("velocity", "acceleration", "jerk")


def _project(tips_mm: np.ndarray, position_mm: np.ndarray, roll_rad: np.ndarray, focal: np.ndarray) -> np.ndarray:
    """(n, 3) points to (n,) complex places in the picture, in the unit of `focal`."""
    relative = tips_mm - position_mm
    return focal * (relative @ [1, 1j, 0]) * np.exp(-1j * roll_rad) / relative[:, 2]


def _samples(instrument: Instrument, camera: Camera) -> pd.DataFrame:
    """A step is what the camera would see of it if it held still for that instant."""
    pose = (camera.position_mm, camera.roll_rad, camera.focal_px / (2 * camera.view.radius))
    steps_mm = np.gradient(instrument.tip_mm, axis=0)
    velocity = (_project(instrument.tip_mm + steps_mm, *pose) - _project(instrument.tip_mm, *pose)) * TRUTH_FPS
    acceleration = np.gradient(velocity) * TRUTH_FPS
    place = _project(instrument.tip_mm, *(np.mean(part, axis=0) for part in pose))
    rates = np.abs([velocity, acceleration, np.gradient(acceleration) * TRUTH_FPS])
    return pd.DataFrame(dict(zip(RATES, rates, strict=True))).assign(
        step_mm=np.linalg.norm(steps_mm, axis=1), x=place.real, y=place.imag, tool=instrument.tool
    )


def true_apms(params: PhantomParams, number: int, boxes: pd.DataFrame) -> dict[str, float]:
    """Of the tracked case with this number, over the time in which its true `boxes` show each instrument."""
    operation = Operation(params.model_copy(update={"tracked_fps": TRUTH_FPS}), number)
    nearest_frames = np.rint(operation.time_s * params.tracked_fps)
    samples = pd.concat(
        _samples(instrument, operation.camera)[
            np.isin(nearest_frames, boxes.loc[boxes["track"].eq(instrument.track).fillna(False), "frame"])
        ]
        for instrument in operation.instruments
    )
    minutes = (~operation.camera.outside).sum() / TRUTH_FPS / 60
    tools = samples.groupby("tool")
    spans = tools[["x", "y"]].quantile(0.975) - tools[["x", "y"]].quantile(0.025)
    table = pd.DataFrame({"path_length": tools["velocity"].sum() / TRUTH_FPS / minutes}).join(tools[list(RATES)].mean())
    table = table.assign(working_area=spans.prod(axis=1), path_length_mm=tools["step_mm"].sum() / minutes)
    return {name: float(np.average(values, weights=tools.size())) for name, values in table.items()}
