"""The command line: argument parsing and printing. The work is in `lapbench.api`."""

from importlib import import_module
from pkgutil import iter_modules

from lapbench.cli.app import app
from lapbench.core.errors import plain_exit


def main() -> None:
    """Runs the command that the arguments name. Each module of this package adds its commands to `app`."""
    for module in iter_modules(__path__, f"{__name__}."):
        import_module(module.name)
    with plain_exit():
        app()
