"""Scoring anyone's grades."""

from pathlib import Path
from typing import Annotated

import typer

from lapbench import api
from lapbench.cli.app import score
from lapbench.cli.options import Json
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
        rows |= {f"control: {name}": own for name, own in each["controls"].items()}
        keys = [*each["intervals"], "ece"]
        print_table(scale, {name: {key: row.get(key) for key in keys} for name, row in rows.items()})
        print(f"{each['cases']} cases, {each['runs']} runs, tau {each['tau']}. Causality is unchecked.")
