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

Study = Annotated[Path | None, typer.Option(help="The study whose params and models to use.", metavar="DIR")]
Weights = Annotated[
    Path | None, typer.Option(help="Any Ultralytics detector, in place of the study's.", metavar="FILE")
]
Tracker = Annotated[str | None, typer.Option(help="botsort, bytetrack or unitrack.", metavar="NAME")]
Video = Annotated[Path | None, typer.Option(help="The video, or a folder with each case's footage.", metavar="PATH")]
Fps = Annotated[float | None, typer.Option(help="Frames to look at per second, at most.")]
Imgsz = Annotated[int | None, typer.Option(help="The detector's input size, a multiple of 32.")]
Conf = Annotated[float | None, typer.Option(help="The lowest score of a box that is kept.")]
OutTable = Annotated[Path, typer.Option(help="The box table to write.", metavar="FILE")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 10 else f"{value:.1f}"
    return "-" if value is None else str(value)


def _print_table(corner: str, rows: Mapping[str, Mapping[str, Any]]) -> None:
    columns = [name for name, value in next(iter(rows.values())).items() if not isinstance(value, dict)]
    lines = [[corner, *columns], *([name, *(_cell(row[column]) for column in columns)] for name, row in rows.items())]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        print("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))


def _print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(to_json(scores))
    else:
        _print_table("", {"": scores})


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str, typer.Option(help="demo, statistics, m2cai16 or paper.", metavar="NAME")] = "demo",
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
    out: Annotated[Path, typer.Option(help="The folder to write.", metavar="DIR")],
    study: Study = None,
    weights: Weights = None,
    cases: Annotated[
        Path | None, typer.Option(help="A cases table, for preoperative variables.", metavar="FILE")
    ] = None,
    tracker: Tracker = None,
    fps: Fps = None,
    imgsz: Imgsz = None,
    conf: Conf = None,
) -> None:
    """Turn videos into tracks, APMs, grades and a page."""
    print(
        api.analyze(
            videos, out, study=study, weights=weights, cases=cases, tracker=tracker, fps=fps, imgsz=imgsz, conf=conf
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
def apm(tracks: Path, video: Video = None, study: Study = None, as_json: Json = False) -> None:
    """Measure the instruments' motion in each case."""
    cases = api.apm(tracks, video=video, study=study)
    if as_json:
        print(to_json(cases))
    else:
        _print_table("case", {case: each["pixel"] | {"fps": each["fps"]} for case, each in cases.items()})
        print("In pixels and seconds; path_length is per minute. The camera's motion is included.")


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
        rows = {}
        for name, own in (("score", each), ("difference", each.get("difference"))):
            for row, at in ((name, None), (f"{name}, 95% from", 0), (f"{name}, 95% to", 1)) if own else ():
                rows[row] = own if at is None else {key: ends and ends[at] for key, ends in own["intervals"].items()}
        rows |= {f"control: {name}": own for name, own in each["controls"].items()}
        keys = [*each["intervals"], "ece"]
        _print_table(scale, {name: {key: row.get(key) for key in keys} for name, row in rows.items()})
        print(f"{each['cases']} cases, {each['runs']} runs, tau {each['tau']}. Causality is unchecked.")


@score.command("tracks")
def score_tracks(truth: Path, tracks: Path, as_json: Json = False) -> None:
    """HOTA, MOTA and IDF1 of box tables or MOTChallenge text."""
    _print_scores(api.score_tracks(truth, tracks), as_json)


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
