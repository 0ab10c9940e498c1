"""Commands on grades."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import app, score
from lapbench.cli.options import Cases, Intervals, Json, OutFolder, Study
from lapbench.cli.printing import print_table, with_intervals
from lapbench.core.files import to_json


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
        rows = with_intervals("score", each)
        rows |= with_intervals("difference", each["difference"]) if against else {}
        rows |= {f"control: {name}": control for name, control in each["controls"].items()}
        keys = [*each["intervals"], "ece"]
        print_table(scale, {name: {key: row.get(key) for key in keys} for name, row in rows.items()})
        if "yes_no" in each:
            print_table("last window", with_intervals("score", each["yes_no"][-1]))
        print(f"{each['cases']} cases, {each['runs']} runs, tau {each['tau']}. Causality is unchecked.")


@app.command()
def watch(
    source: Annotated[str, typer.Argument(help="A growing TS, MKV or fragmented MP4, or a stream's address.")],
    study: Study = None,
    case: Annotated[str | None, typer.Option(help="The operation's name in the tables.", metavar="NAME")] = None,
    cases: Cases = None,
    intervals: Intervals = None,
    activity: Annotated[
        Path | None, typer.Option(help="A growing table of activity, if the model takes it.", metavar="FILE")
    ] = None,
    page: Annotated[Path | None, typer.Option(help="Keep a page up to date too.", metavar="FILE")] = None,
    patience: Annotated[float, typer.Option(help="End when nothing has come for so many seconds.")] = 120,
) -> None:
    """Print a JSON line for each window and scale while the operation is being recorded."""
    tables = {"cases": cases, "intervals": intervals, "activity": activity}
    for line in api.watch(source, study=study, case=case, page=page, patience_s=patience, **tables):
        print(json.dumps(line), flush=True)


@app.command("activity")
def write_activity(
    tracks: Annotated[Path, typer.Argument(help="A box table, or a folder that analyze wrote.")],
    out: OutFolder,
    study: Study = None,
) -> None:
    """Turn tracks into a table of activity for each case, which graders can take."""
    print(f"Wrote the activity of {len(api.activity(tracks, out, study=study))} cases to {out}.")
