"""What the user knows of the cases besides their footage: the cases table and the intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.core.naming import footage_names
from lapbench.data.cases import read_cases
from lapbench.data.timeline import Intervals, intervals_of, read_intervals

if TYPE_CHECKING:
    from lapbench.video.recordings import Recording


@dataclass(frozen=True)
class Context:
    cases_file: Path | None
    intervals_file: Path | None
    cases: pd.DataFrame
    intervals: pd.DataFrame

    @classmethod
    def read(
        cls, cases: Path | None, intervals: Path | None, variables: Sequence[str] = (), group_by: str | None = None
    ) -> "Context":
        return cls(
            cases,
            intervals,
            read_cases(cases, variables, group_by) if cases else pd.DataFrame(columns=["case"]),
            read_intervals(intervals) if intervals else pd.DataFrame(columns=["case", "kind", "start_s", "end_s"]),
        )

    def named_as(self, known: Mapping[str, object], *, strict: bool) -> "Context":
        """With the cases spelt as in `known`. A misspelt interval would silently count, so `strict` refuses it."""
        cases, intervals = (
            table.assign(case=table["case"].map(footage_names(table["case"], known)))
            for table in (self.cases, self.intervals)
        )
        for path, table in ((self.cases_file, cases), (self.intervals_file, intervals)):
            lost = sorted(set(table["case"]) - set(known))
            if lost and known and (strict or len(lost) == table["case"].nunique()):
                raise UserError(f"{path}: names {some(lost)}, but the cases are {some(known)}")
        if cases["case"].duplicated().any():
            raise UserError(f"{self.cases_file}: lists {some(cases['case'][cases['case'].duplicated()])} twice")
        return replace(self, cases=cases, intervals=intervals)

    def rows(self, cases: Sequence[str]) -> pd.DataFrame:
        if absent := sorted(set(cases) - set(self.cases["case"])):
            raise UserError(f"{self.cases_file}: has no row for {some(absent)}")
        return self.cases.set_index("case").loc[list(cases)].reset_index()

    def _start_s(self, case: str) -> float:
        return float(self.cases.reindex(columns=["case", "start_s"]).query("case == @case")["start_s"].sum())

    def cut(self, case: str, recording: "Recording") -> "Recording":
        return replace(
            recording, start_s=self._start_s(case), excluded_s=tuple(intervals_of(self.intervals, case, "excluded"))
        )

    def left_out_s(self, case: str) -> Intervals:
        """The time that does not count towards this surgeon's APMs."""
        return [(0.0, self._start_s(case)), *intervals_of(self.intervals, case, "excluded", "takeover")]
