"""The groups that commands add themselves to."""

import typer

app = typer.Typer(
    help="A reproducible benchmark for laparoscopic video. Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
score = typer.Typer(help="Score anyone's grades, tracks or boxes.", no_args_is_help=True)
app.add_typer(score, name="score")
