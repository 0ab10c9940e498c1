"""On the phantom, each APM's error against the true tip paths: the paper's method and ours, on true and found boxes."""

from pathlib import Path
from typing import Any

import pandas as pd

from lapbench.core.files import read_json, write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out
from lapbench.data.catalog import Catalog
from lapbench.motion.apm import measure
from lapbench.motion.settings import MotionParams
from lapbench.phantom.true_motion import true_apms
from lapbench.study.stage import Stage, run


def in_diameters(apms: dict[str, Any], camera: pd.DataFrame) -> dict[str, float | None]:
    """The paper's figures are given the true diameter, and the true time inside the body, for free."""
    diameter = 2 * camera["radius_px"].iloc[0]
    units = {"path_length": diameter * (~camera["outside"]).mean(), "working_area": diameter**2}
    return {name: value and value / units.get(name, diameter) for name, value in apms["pixel"].items()}


def main(stage: Stage, phantom: str, detector: str) -> None:
    params, boxes = stage.read("motion", MotionParams), pd.read_parquet("work/data/boxes.parquet").groupby("case")
    recordings = Catalog.load(Path("work/data/boxed.json")).recordings(stage.data_folder)
    instruments, cameras = (
        pd.read_csv(f"work/phantom/{phantom}/truth/{name}.csv").groupby("case") for name in ("instruments", "camera")
    )
    found, rows = read_json(Path("results/instruments", detector, "apm.json")), []

    def on_true_boxes(task: tuple[str, pd.DataFrame], _: RunParams) -> dict[str, Any]:
        return measure(task[1], params, recordings[task[0]]).apms

    from_truth = fan_out(
        on_true_boxes, [(case, boxes.get_group(case)) for case in found], stage.run, "Measuring motion"
    )
    for (case, detected), true in zip(found.items(), from_truth, strict=True):
        camera = cameras.get_group(case)
        truth = pd.Series(true_apms(instruments.get_group(case), camera))
        for kind, apms in (("True", true), ("Detected", detected)):
            for method, values in (("The paper's", in_diameters(apms, camera)), ("Corrected", apms["corrected"] or {})):
                errors = (pd.Series({name: values.get(name) for name in truth.index}, dtype=float) / truth - 1).abs()
                share = apms.get("coverage", {}).get("measured_share") if method == "Corrected" else None
                rows.append({"boxes": kind, "method": method, **errors, "measured_share": share})
    groups = pd.DataFrame(rows).astype({"measured_share": float}).groupby(["boxes", "method"], sort=False)
    table = groups.median().assign(cases=groups["path_length"].count()).reset_index()
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    write_json(Path("results/instruments", detector, f"errors-{phantom}.json"), records)


if __name__ == "__main__":
    run(main)
