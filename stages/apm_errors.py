"""On the phantom, each APM's error against the true tip paths, from true boxes and from detected ones."""

import pandas as pd

from lapbench.analysis.instruments import FollowSettings
from lapbench.analysis.phantom_errors import case_errors, median_errors
from lapbench.core.files import read_json, write_json
from lapbench.core.params import RunParams
from lapbench.core.workers import fan_out
from lapbench.data.catalog import Catalog
from lapbench.motion.settings import MotionParams
from lapbench.phantom.operation import PhantomParams
from lapbench.scene.status import StatusParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run
from lapbench.tracking.follow_settings import FollowParams


def main(stage: Stage, phantom: str, detector: str) -> None:
    simulation = stage.read("phantom", PhantomParams)
    motion = stage.read("motion", MotionParams)
    settings = FollowSettings(stage.read("follow", FollowParams), stage.read("status", StatusParams))
    recordings = Catalog.load(paths.BOXED_CATALOG).recordings(stage.data_folder)
    detected = read_json(paths.instrument_result(detector, "apm"))

    def one(case: str, _: RunParams) -> pd.DataFrame:
        boxes = pd.read_parquet(paths.BOXES, filters=[("case", "==", case)])
        return case_errors(boxes, detected[case], recordings[case], simulation, motion, settings)

    errors = median_errors(fan_out(one, detected, stage.run, "Measuring motion"))
    write_json(paths.instrument_result(detector, f"errors-{phantom}"), errors)


if __name__ == "__main__":
    run(main)
