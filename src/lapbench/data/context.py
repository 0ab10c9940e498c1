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


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


@dataclass(frozen=True)
class Context:
    """Both tables, which are empty where there is no file."""

    cases_file: Path | None
    intervals_file: Path | None
    cases: pd.DataFrame
    intervals: pd.DataFrame

    @classmethod
    def read(
        cls, cases: Path | None, intervals: Path | None, variables: Sequence[str] = (), group_by: str | None = None
    ) -> "Context":
        """Reads the files that are named."""
        return cls(
            cases,
            intervals,
            read_cases(cases, variables, group_by) if cases else pd.DataFrame(columns=["case"]),
            read_intervals(intervals) if intervals else pd.DataFrame(columns=["case", "kind", "start_s", "end_s"]),
        )

    @classmethod
    def joined(cls, contexts: Sequence["Context"]) -> "Context":
        """The rows of several folders' tables."""
        return cls(
            next((each.cases_file for each in contexts if each.cases_file), None),
            next((each.intervals_file for each in contexts if each.intervals_file), None),
            _stacked([each.cases for each in contexts]),
            _stacked([each.intervals for each in contexts]),
        )

    def renamed(self, names: Mapping[str, str]) -> "Context":
        """With other names for the cases that `names` holds."""
        cases = self.cases.assign(case=[names.get(case, case) for case in self.cases["case"]])
        intervals = self.intervals.assign(case=[names.get(case, case) for case in self.intervals["case"]])
        return replace(self, cases=cases.astype({"case": object}), intervals=intervals.astype({"case": object}))

    def named_as(self, known: Mapping[str, object], *, strict: bool) -> "Context":
        """With the cases spelt as in `known`. A misspelt interval would silently count, so `strict` refuses it."""
        named = self.renamed(footage_names({*self.cases["case"], *self.intervals["case"]}, known))
        for path, table in ((self.cases_file, named.cases), (self.intervals_file, named.intervals)):
            lost = sorted(set(table["case"]) - set(known))
            if lost and known and (strict or len(lost) == table["case"].nunique()):
                raise UserError(f"{path}: names {some(lost)}, but the cases are {some(known)}")
        twice = named.cases["case"][named.cases["case"].duplicated()]
        if len(twice):
            raise UserError(f"{self.cases_file}: lists {some(twice)} twice")
        return named

    def rows(self, cases: Sequence[str]) -> pd.DataFrame:
        """The cases table's rows of these cases, in this order."""
        absent = sorted(set(cases) - set(self.cases["case"]))
        if absent:
            raise UserError(f"{self.cases_file}: has no row for {some(absent)}")
        return self.cases.set_index("case").loc[list(cases)].reset_index()

    def _stated_starts(self, case: str) -> pd.Series:
        starts = self.cases.reindex(columns=["case", "start_s"])
        return starts.loc[starts["case"] == case, "start_s"].dropna()

    def start_given(self, case: str) -> bool:
        """Whether the cases table says where this operation begins, even if at 0."""
        return len(self._stated_starts(case)) > 0

    def _start_s(self, case: str) -> float:
        return float(self._stated_starts(case).sum())

    def cut(self, case: str, recording: "Recording") -> "Recording":
        """The recording with its start and its excluded intervals."""
        excluded_s = tuple(intervals_of(self.intervals, case, "excluded"))
        return replace(recording, start_s=self._start_s(case), excluded_s=excluded_s)

    def left_out_s(self, case: str) -> Intervals:
        """The time that does not count towards this surgeon's APMs."""
        return [(0.0, self._start_s(case)), *intervals_of(self.intervals, case, "excluded", "takeover")]
