"""Keeps an analysis's static pages up with its corrections, without making an edit wait for that."""

import threading
from pathlib import Path

from lapbench.analysis.pages import COHORT, Cohort, corrections_digest, write_cohort
from lapbench.core.errors import UserError
from lapbench.core.outputs import OutputFolder
from lapbench.core.progress import say

# The pages are written once there has been no edit for this long.
QUIET_S = 5.0


class PageRefresher:
    """For one analysis's folder. Its methods may be called from any thread."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._writing = threading.Lock()
        self._planning = threading.Lock()
        self._timer: threading.Timer | None = None

    def now(self) -> None:
        """Writes the pages if they were made with other corrections than there now are."""
        with self._writing:
            if not (self._out / COHORT).is_file():
                return
            if Cohort.load(self._out / COHORT).corrections == corrections_digest(self._out):
                return
            with OutputFolder(self._out) as folder, folder.replacing("pages") as staging:
                write_cohort(self._out, staging, Cohort.load(self._out / COHORT))

    def _now_or_say_why_not(self) -> None:
        try:
            self.now()
        except (UserError, OSError) as error:
            say(f"The corrections are saved, but the pages do not show them yet. {error}")

    def _plan(self, timer: threading.Timer | None) -> None:
        with self._planning:
            if self._timer:
                self._timer.cancel()
            self._timer = timer
            if timer:
                timer.start()

    def soon(self) -> None:
        """As `now`, in the background, unless another edit comes first."""
        self._plan(threading.Timer(QUIET_S, self._now_or_say_why_not))

    def close(self) -> None:
        """Writes what is still due."""
        self._plan(None)
        self._now_or_say_why_not()
