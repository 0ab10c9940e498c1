"""The groups that commands add themselves to."""

from typing import Annotated

import typer

from lapbench.core.version import __version__

app = typer.Typer(
    help="A reproducible benchmark for laparoscopic video. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
score = typer.Typer(help="Score anyone's grades, tracks or boxes.", no_args_is_help=True)
app.add_typer(score, name="score")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"lapbench {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    pass
