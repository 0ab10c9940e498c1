"""A reproducible benchmark for laparoscopic video. The public functions are defined in `lapbench.api`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lapbench.core import telemetry
from lapbench.core.errors import UserError as UserError

if TYPE_CHECKING:
    from lapbench.api import *  # noqa: F403

telemetry.switch_off()
telemetry.let_idle_threads_sleep()


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a stage runs only the code its deps name.
    api = import_module("lapbench.api")
    if name == "__all__" or name in api.__all__:
        return getattr(api, name)
    raise AttributeError(f"module 'lapbench' has no attribute {name!r}")
