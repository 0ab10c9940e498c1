"""Where a study keeps each artefact, relative to its folder. Only this module and dvc.yaml spell these paths."""

from pathlib import Path

PARAMS = Path("params.yaml")
GRAPH = Path("dvc.yaml")
WORK = Path("work")
MODELS = Path("models")
RESULTS = Path("results")
REPORTS = Path("reports")


def fingerprint(stage: str) -> Path:
    """What code and libraries a stage runs."""
    return WORK / "code" / f"{stage}.json"


INPUTS = WORK / "inputs"


def weights(user: str) -> Path:
    """Links to the local weights of `backbone`, `tracker`, `baseline-NAME` or `detector-NAME`."""
    return INPUTS / user


# Data

GRADED_CATALOG = WORK / "data/graded.json"
BOXED_CATALOG = WORK / "data/boxed.json"
CASES = WORK / "data/cases.parquet"
VARIABLES = WORK / "data/variables.parquet"
TAKEOVERS = WORK / "data/takeovers.parquet"
RATINGS = WORK / "data/ratings.parquet"
ACTIVITY = WORK / "data/activity"
PHASE_LENGTHS = WORK / "data/phase_lengths.parquet"
SPLIT_LISTS = WORK / "data/split_lists.parquet"
BOXES = WORK / "data/boxes.parquet"
STUDY_SUMMARY = RESULTS / "study.json"


def phantom(name: str) -> Path:
    """A simulated data folder."""
    return WORK / "phantom" / name


def phantom_truth(name: str, table: str) -> Path:
    """Such as `findings`."""
    return phantom(name) / "truth" / f"{table}.csv"


def download(name: str) -> Path:
    """A fetched data set."""
    return WORK / "download" / name


def submission(name: str) -> Path:
    """Another group's predictions or tracks."""
    return Path("submissions", f"{name}.csv")


# Difficulty

FRAMES = WORK / "frames"
FEATURES = WORK / "features"
SHORT_CASES = WORK / "short_cases.json"
SCOPE_ENTRIES = WORK / "scope_entries.json"


def sampled_activity(case: str) -> Path:
    """The signals at the times of the case's frames."""
    return FRAMES / f"{case}.activity.npy"


def split(scale: str) -> Path:
    """Each case's part in every fold."""
    return WORK / "splits" / f"{scale}.parquet"


def shared_split(scale: str) -> Path:
    """The split for other groups, without the test cases' grades."""
    return split(scale).with_suffix(".csv")


def votes(scale: str) -> Path:
    """The grade of every rated case, also of those that take no part."""
    return WORK / "splits" / f"{scale}-votes.parquet"


def disagreements(scale: str) -> Path:
    """The cases on which the raters differ, by video and rater."""
    return WORK / "splits" / f"{scale}-disagreements.csv"


def split_ledger(scale: str) -> Path:
    """The parts that recordings were first given, which Git keeps."""
    return Path("splits", f"{scale}.json")


def predictions(scale: str) -> Path:
    """A folder with a subfolder for each method."""
    return WORK / "predictions" / scale


def grader(scale: str, method: str) -> Path:
    """The checkpoint of `evidence`, of `gaussian_process`, or of a variant of SurgPrOD."""
    folder = {"evidence": "", "gaussian_process": "regression"}.get(method, "surgprod")
    return MODELS / "difficulty" / scale / folder / f"{method}.pt"


def difficulty_result(scale: str) -> Path:
    """All methods' scores."""
    return RESULTS / "difficulty" / f"{scale}.json"


def attention_result(scale: str) -> Path:
    """Where SCA looks."""
    return RESULTS / "attention" / f"{scale}.json"


def ablation_result(scale: str, axis: str) -> Path:
    """The scores along one axis."""
    return RESULTS / "ablations" / f"{scale}-{axis}.json"


# Instruments. Trackers and APMs rest on the holdout by operation.


def holdout_parts(detector: str, holdout: str = "operation") -> Path:
    """The cases of each part."""
    return WORK / "holdout" / detector / holdout / "parts.json"


def holdout_boxes(detector: str, holdout: str, part: str) -> Path:
    """The labelled frames of `train`, `val` or `test`."""
    return WORK / "holdout" / detector / holdout / f"{part}.parquet"


def detector(name: str, holdout: str = "operation") -> Path:
    """A checkpoint."""
    return MODELS / "detectors" / name / f"{holdout}.pt"


def detections(detector: str) -> Path:
    """The boxes found throughout the held-out cases."""
    return WORK / "detections" / f"{detector}.parquet"


def tracking_truth(detector: str) -> Path:
    """The labels of the held-out cases."""
    return WORK / "tracks" / detector / "truth" / "boxes.parquet"


def tracks(detector: str, tracker: str) -> Path:
    """At each frame rate."""
    return WORK / "tracks" / detector / f"{tracker}.parquet"


def tracker_settings(detector: str, tracker: str) -> Path:
    """What tuning chose at each frame rate."""
    return tracks(detector, tracker).with_suffix(".json")


def submitted_tracks(detector: str, name: str) -> Path:
    """Another group's tracks, checked against the study."""
    return WORK / "tracks" / detector / "files" / f"{name}.parquet"


def holdout_result(detector: str, holdout: str, name: str) -> Path:
    """`training` or `detection`."""
    return RESULTS / "instruments" / detector / holdout / f"{name}.json"


def instrument_result(detector: str, name: str) -> Path:
    """Such as `tracking`, `apm` or `heat_maps`."""
    return RESULTS / "instruments" / detector / f"{name}.json"
