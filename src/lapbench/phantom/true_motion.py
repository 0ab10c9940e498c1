"""The APMs of a simulated operation's true tip paths, worked out from the geometry alone."""

import numpy as np
import pandas as pd

from lapbench.phantom.camera import Pose

TIP = ["tip_x_mm", "tip_y_mm", "tip_z_mm"]


def _project(rows: pd.DataFrame, points_mm: np.ndarray) -> np.ndarray:
    """Each point through the camera of its own row, in diameters of the view."""
    pixels = [
        Pose(np.array([row.x_mm, row.y_mm, row.z_mm]), row.roll_rad, row.focal_px, np.zeros(2)).project(point)
        for row, point in zip(rows.itertuples(), points_mm, strict=True)
    ]
    return np.reshape(pixels, (-1, 2)) / (2 * rows[["radius_px"]].to_numpy())


def _tool(rows: pd.DataFrame, camera: pd.DataFrame, step_s: float) -> dict[str, float]:
    """A step is what the camera would see of it if it held still for that instant."""
    minutes, path_mm, rates = (~camera["outside"]).sum() * step_s / 60, 0.0, [[], [], []]  # type: ignore[var-annotated]
    for _, own in rows.groupby("track_in_view"):
        tips = own[TIP].to_numpy()
        path_mm += np.linalg.norm(np.diff(tips, axis=0), axis=1).sum()
        velocity = (_project(own[1:], tips[1:]) - _project(own[1:], tips[:-1])) / step_s
        for order, rate in enumerate(rates):
            rate += np.linalg.norm(np.diff(velocity, order, axis=0) / step_s**order, axis=1).tolist()
    places = _project(
        rows.assign(**camera[["x_mm", "y_mm", "z_mm", "roll_rad", "focal_px"]].mean()), rows[TIP].to_numpy()
    )
    return {
        "path_length": sum(rates[0]) * step_s / minutes,
        **{name: np.mean(rate or [0]) for name, rate in zip(("velocity", "acceleration", "jerk"), rates, strict=True)},
        "working_area": np.diff(np.percentile(places, [2.5, 97.5], axis=0), axis=0).prod(),
        "path_length_mm": path_mm / minutes,
    }


def true_apms(instruments: pd.DataFrame, camera: pd.DataFrame) -> dict[str, float]:
    """From one case's rows of `truth/instruments.csv` and `truth/camera.csv`."""
    tools = instruments.merge(camera.drop(columns=["case", "time_s"]), on="frame").groupby("tool")
    table = pd.DataFrame([_tool(rows, camera, camera["time_s"].diff().median()) for _, rows in tools])
    return {name: float(np.average(values, weights=tools["frame"].nunique())) for name, values in table.items()}
