"""Writes the tables, figures and page, and the validation metrics that experiments are compared on."""

from typing import Any

import pandas as pd

from lapbench.core.files import read_json
from lapbench.core.params import Names, load_yaml
from lapbench.core.progress import say
from lapbench.report.benchmark import DetectorResults, StudyResults, write_report
from lapbench.report.methods import data_description
from lapbench.report.provenance import Provenance, flat_settings, with_hash
from lapbench.report.trust import TrustParams
from lapbench.study import paths
from lapbench.study.stage import Stage, run


def _detector_results(name: str, holdouts: list[str], phantoms: list[str]) -> DetectorResults:
    return DetectorResults(
        training=read_json(paths.holdout_result(name, "operation", "training")),
        detection={holdout: read_json(paths.holdout_result(name, holdout, "detection")) for holdout in holdouts},
        tracking=read_json(paths.instrument_result(name, "tracking")),
        apms=read_json(paths.instrument_result(name, "apm")),
        heat_maps=read_json(paths.instrument_result(name, "heat_maps")),
        errors=[row for each in phantoms for row in read_json(paths.instrument_result(name, f"errors-{each}"))],
    )


def _results(stage: Stage) -> StudyResults:
    scales = stage.read("scales", Names)
    ablations = pd.DataFrame(
        {"scale": scale, "axis": axis, "panel": axis, "method": scale, **row}
        for scale in scales
        for axis in stage.read("ablations", Names)
        for row in read_json(paths.ablation_result(scale, axis))
    )
    holdouts = stage.read("holdouts", Names)
    phantoms = stage.read("phantoms", Names)
    return StudyResults(
        study=read_json(paths.STUDY_SUMMARY),
        difficulty={scale: read_json(paths.difficulty_result(scale)) for scale in scales},
        attention={scale: read_json(paths.attention_result(scale)) for scale in scales},
        ablations=ablations,
        detectors={name: _detector_results(name, holdouts, phantoms) for name in stage.read("detectors", Names)},
    )


def _provenance(params: dict[str, Any], results: StudyResults) -> Provenance:
    checkpoints = [paths.detector(name, holdout) for name in params["detectors"] for holdout in params["holdouts"]]
    for scale in params["scales"]:
        checkpoints += [
            paths.grader(scale, method) for method in (*params["model"]["variants"], "evidence", "gaussian_process")
        ]
    checked_data = [paths.GRADED_CATALOG, paths.BOXED_CATALOG, paths.RATINGS, paths.BOXES]
    terms = {source["terms"] for source in results.study["sources"].values()}
    data = [with_hash(data_description(params, results.study), checked_data)]
    # These may list cases, whose names a report must not give away.
    holdout = {
        key: f"{len(value)} named" if isinstance(value, list) else value for key, value in params["holdout"].items()
    }
    return Provenance(
        data=data if results.study["synthetic"] else [*data, *(f"terms: {each}" for each in sorted(terms))],
        models=[with_hash(path.relative_to(paths.MODELS).as_posix(), [path]) for path in checkpoints if path.is_file()],
        settings=flat_settings(params | {"holdout": holdout}),
    )


def main(stage: Stage) -> None:
    # The page states all settings. They need no declaring here: one that changes a result or a model reruns this stage.
    params = load_yaml(paths.PARAMS)
    del params["run"]
    results = _results(stage)
    write_report(paths.REPORTS, results, params, stage.read("trust", TrustParams), _provenance(params, results))
    say(f"The report is {paths.REPORTS / 'index.html'}.")


if __name__ == "__main__":
    run(main)
