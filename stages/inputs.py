"""Links the local weights files, so that the stages that use them depend on their content."""

import os
from pathlib import Path

from lapbench.core.files import write_text
from lapbench.core.params import Names
from lapbench.study import paths
from lapbench.study.inputs import borrow_hashes, link_weights
from lapbench.study.stage import Stage, run


def main(stage: Stage) -> None:
    link_weights(paths.weights("backbone"), {"weights": stage.read("backbone.weights", str | None)})
    link_weights(paths.weights("tracker"), {"weights": stage.read("tracker.unitrack.weights", str)})
    for section, names, entries in (
        ("baseline", stage.read("baselines", Names), stage.read("baseline", dict[str, dict])),
        ("detector", stage.read("detectors", Names), stage.read("detector", dict[str, dict])),
    ):
        for name in names:
            sources = {key: value for key, value in entries.get(name, {}).items() if key.endswith("weights")}
            link_weights(paths.weights(f"{section}-{name}"), sources)
    study = Path(os.environ.get("DVC_ROOT", ""))
    if not study.samefile(Path()) and stage.data_folder.is_absolute():
        borrow_hashes(stage.data_folder, study)
    write_text(paths.INPUTS / "data", "The check stage waits for this file.\n")


if __name__ == "__main__":
    run(main)
