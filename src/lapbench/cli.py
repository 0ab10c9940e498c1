"""The command line: argument parsing and printing. The work is in `lapbench.api`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from lapbench import api
from lapbench.core.errors import plain_exit
from lapbench.core.files import to_json

app = typer.Typer(
    help="A reproducible benchmark for laparoscopic video. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
score = typer.Typer(help="Score anyone's grades, tracks or boxes.", no_args_is_help=True)
app.add_typer(score, name="score")

APMS = ("path_length", "velocity", "acceleration", "jerk", "working_area")

Study = Annotated[Path | None, typer.Option(help="The study whose params and models to use.", metavar="DIR")]
Weights = Annotated[
    Path | None, typer.Option(help="A detector of lapbench or Ultralytics, in place of the study's.", metavar="FILE")
]
Tracker = Annotated[
    str | None, typer.Option(help="ports (the default), botsort, bytetrack or unitrack.", metavar="NAME")
]
Video = Annotated[Path | None, typer.Option(help="The video, or a folder with each case's footage.", metavar="PATH")]
Fps = Annotated[float | None, typer.Option(help="Frames to look at per second, at most.")]
Imgsz = Annotated[int | None, typer.Option(help="The detector's input size, a multiple of 32.")]
Conf = Annotated[float | None, typer.Option(help="The lowest score of a box that is kept.")]
OutTable = Annotated[Path, typer.Option(help="The box table to write.", metavar="FILE")]
OutFolder = Annotated[Path, typer.Option(help="The folder to write.", metavar="DIR")]
Cases = Annotated[
    Path | None, typer.Option(help="A cases table: start times, skill scores, variables.", metavar="FILE")
]
Intervals = Annotated[Path | None, typer.Option(help="A table of excluded time and takeovers.", metavar="FILE")]
Phases = Annotated[Path | None, typer.Option(help="A phase file, or a folder of CASE-phase.txt.", metavar="PATH")]
Overlay = Annotated[bool, typer.Option("--overlay", help="Add a video with the tracks. It shows the patient.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 10 else f"{value:.1f}"
    return "-" if value is None else str(value)


def _print_table(corner: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    columns = [name for name, value in next(iter(rows.values())).items() if not isinstance(value, dict)]
    lines = [
        [corner, *columns],
        *([name, *(_cell(row.get(column)) for column in columns)] for name, row in rows.items()),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))


def _with_intervals(name: str, scores: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    low, high = ({key: ends and ends[at] for key, ends in scores.get("intervals", {}).items()} for at in (0, 1))
    return {name: scores} | ({f"{name}, 95% from": low, f"{name}, 95% to": high} if low else {})


def _print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(to_json(scores))
    else:
        _print_table("", _with_intervals("score", scores))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str,
        typer.Option(
            help="demo, statistics, tracking, m2cai16, cholec80_boxes, cholectrack20 or paper.", metavar="NAME"
        ),
    ] = "demo",
    data: Annotated[Path | None, typer.Option(help="Your footage and labels, read in place.", metavar="PATH")] = None,
    upgrade: Annotated[bool, typer.Option("--upgrade", help="Refresh an existing study's code.")] = False,
) -> None:
    """Make a study: a Git and DVC folder where `dvc repro` runs."""
    api.init(folder, preset, data, upgrade=upgrade)
    print(f"The study in {folder} is ready. Run `dvc repro` there.")


@app.command()
def check(folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None) -> None:
    """List every problem in a study's params and data."""
    print(*api.check(folder), "No problems found.", sep="\n")


@app.command()
def analyze(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: OutFolder,
    study: Study = None,
    weights: Weights = None,
    cases: Cases = None,
    intervals: Intervals = None,
    phases: Phases = None,
    overlay: Overlay = False,
    tracker: Tracker = None,
    fps: Fps = None,
    imgsz: Imgsz = None,
    conf: Conf = None,
) -> None:
    """Turn videos into tracks, APMs, grades and a page."""
    print(
        api.analyze(
            videos,
            out,
            study=study,
            weights=weights,
            cases=cases,
            intervals=intervals,
            phases=phases,
            overlay=overlay,
            tracker=tracker,
            fps=fps,
            imgsz=imgsz,
            conf=conf,
        )
    )


@app.command()
def detect(
    source: Annotated[Path, typer.Argument(metavar="VIDEO_OR_IMAGE_FOLDER")],
    out: OutTable,
    study: Study = None,
    weights: Weights = None,
    fps: Fps = None,
    imgsz: Imgsz = None,
    conf: Conf = None,
) -> None:
    """Find the instruments in each frame."""
    table = api.detect(source, out, study=study, weights=weights, fps=fps, imgsz=imgsz, conf=conf)
    print(f"{out}: {table['x1'].count()} boxes in {table.groupby(['case', 'frame']).ngroups} frames")


@app.command()
def track(boxes: Path, out: OutTable, tracker: Tracker = None, video: Video = None, study: Study = None) -> None:
    """Give identities to the boxes in a box table."""
    table = api.track(boxes, out, tracker=tracker, video=video, study=study)
    print(f"{out}: {table['x1'].count()} boxes in {table.groupby('case')['track'].nunique().sum()} tracks")


@app.command()
def apm(
    tracks: Path,
    video: Video = None,
    study: Study = None,
    out: Annotated[Path | None, typer.Option(help="Write the pages there too.", metavar="DIR")] = None,
    cases: Cases = None,
    intervals: Intervals = None,
    phases: Phases = None,
    overlay: Overlay = False,
    as_json: Json = False,
) -> None:
    """Measure the instruments' motion in each case."""
    results = api.apm(
        tracks, video=video, study=study, out=out, cases=cases, intervals=intervals, phases=phases, overlay=overlay
    )
    if as_json:
        return print(to_json(results))
    for kind, units in (("corrected", "diameters of the view"), ("pixel", "pixels, with the camera's motion")):
        rows = {
            case: {key: each[kind][key] for key in APMS} | {"fps": each["fps"]}
            for case, each in results.items()
            if each[kind]
        }
        if rows:
            _print_table(kind, rows)
            print(f"In seconds and {units}; path_length is per minute.")
    print(*dict.fromkeys(filter(None, (each["corrected_reason"] for each in results.values()))), sep="\n")


@app.command()
def export(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...")],
    out: OutFolder,
    frames: Annotated[int, typer.Option(help="How many to take from each video.")] = 40,
    study: Study = None,
    weights: Weights = None,
) -> None:
    """Write a spread of frames with the detector's boxes, to correct in CVAT."""
    print(api.export(videos, out, frames=frames, study=study, weights=weights))


@app.command()
def convert(
    source: Path,
    out: Annotated[Path, typer.Option(help="The box table, or the folder of MOTChallenge text.", metavar="PATH")],
    to: Annotated[str, typer.Option(help="table or mot.", metavar="FORMAT")] = "table",
    video: Video = None,
    study: Study = None,
) -> None:
    """Turn COCO, Pascal VOC or YOLO boxes into a box table, or tracks into MOTChallenge text."""
    print(f"{out}: {api.convert(source, out, to=to, video=video, study=study)['x1'].count()} boxes")


@app.command()
def prune(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    days: Annotated[float, typer.Option(help="Keep what a run has used within this many.", min=0)] = 30,
) -> None:
    """Remove old per-case results from a study's cache."""
    print(f"Removed {api.prune(folder, days) / 1e6:,.0f} MB. `dvc gc --workspace` clears DVC's own cache.")


@score.command("grades")
def score_grades(
    predictions: Path,
    study: Annotated[
        Path | None, typer.Option(help="Take the truth from this study's test cases.", metavar="DIR")
    ] = None,
    tau: Annotated[float | None, typer.Option(help="The confidence above which meanES counts a hit.")] = None,
    against: Annotated[
        Path | None, typer.Option(help="Give paired differences from this table.", metavar="FILE")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write a page with the plots too.", metavar="FILE")] = None,
    as_json: Json = False,
) -> None:
    """Top-1, F1, QWK, meanES, settle and calibration of a predictions table, with intervals and controls."""
    scores = api.score_grades(predictions, study=study, tau=tau, against=against, report=report)
    if as_json:
        return print(to_json(scores))
    for scale, each in ({"": scores} if "intervals" in scores else scores).items():
        rows = _with_intervals("score", each)
        rows |= _with_intervals("difference", each["difference"]) if against else {}
        rows |= {f"control: {name}": own for name, own in each["controls"].items()}
        keys = [*each["intervals"], "ece"]
        _print_table(scale, {name: {key: row.get(key) for key in keys} for name, row in rows.items()})
        print(f"{each['cases']} cases, {each['runs']} runs, tau {each['tau']}. Causality is unchecked.")


@score.command("tracks")
def score_tracks(
    truth: Path,
    tracks: Path,
    identity: Annotated[str, typer.Option(help="operation, in_body or in_view.", metavar="KIND")] = "operation",
    as_json: Json = False,
) -> None:
    """HOTA, MOTA and IDF1 of box tables or MOTChallenge text."""
    _print_scores(api.score_tracks(truth, tracks, identity), as_json)


@score.command("boxes")
def score_boxes(truth: Path, boxes: Path, as_json: Json = False) -> None:
    """mAP of a box table."""
    scores = api.score_boxes(truth, boxes)
    _print_scores(scores, as_json)
    if not as_json:
        print()
        _print_table("tool", scores["tools"])


def main() -> None:
    with plain_exit():
        app()
