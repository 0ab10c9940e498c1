"""What the user knows of the cases besides their footage: the cases table and the intervals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.naming import footage_names, loose_name
from lapbench.core.progress import say
from lapbench.data.cases import read_cases
from lapbench.data.timeline import Intervals, intervals_of, read_intervals

if TYPE_CHECKING:
    from lapbench.video.recordings import Recording

# People round an interval's end up to a whole second.
END_SLACK_S = 1.0
CLOCK_HINT = "Times are the video's own, in seconds, m:ss or h:mm:ss; Excel turns a typed 25:30 into 25 hours"


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _first_rows(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    listed: set[str] = set()
    kept = []
    for table in tables:
        kept.append(table[~table["case"].isin(listed)])
        listed |= set(table["case"])
    return _stacked(kept)


@dataclass(frozen=True)
class Context:
    """Both tables, which are empty where there is no file."""

    cases_file: Path | None
    intervals_file: Path | None
    cases: pd.DataFrame
    intervals: pd.DataFrame

    @classmethod
    def read(
        cls,
        cases: Path | None,
        intervals: Path | None,
        variables: Sequence[str] = (),
        group_by: str | None = None,
        *,
        with_trainees: bool = True,
        account: Account | None = None,
    ) -> "Context":
        """Reads the files that are named. `read_cases` says what the other arguments do."""
        case_rows = pd.DataFrame(columns=["case"])
        if cases:
            case_rows = read_cases(cases, variables, group_by, with_trainees=with_trainees, account=account)
        interval_rows = pd.DataFrame(columns=["case", "kind", "start_s", "end_s"])
        if intervals:
            interval_rows = read_intervals(intervals, account)
        return cls(cases, intervals, case_rows, interval_rows)

    @classmethod
    def joined(cls, contexts: Sequence["Context"]) -> "Context":
        """The rows of several tables. Where two list one case, the first counts."""
        return cls(
            next((each.cases_file for each in contexts if each.cases_file), None),
            next((each.intervals_file for each in contexts if each.intervals_file), None),
            _first_rows([each.cases for each in contexts]),
            _stacked([each.intervals for each in contexts]).drop_duplicates(ignore_index=True),
        )

    @property
    def names(self) -> set[str]:
        """The cases that the tables speak of."""
        return {*self.cases["case"], *self.intervals["case"]}

    @property
    def timed_cases(self) -> set[str]:
        """The cases that have an interval, or a start after 0."""
        starts = self.cases.reindex(columns=["case", "start_s"])
        return {*starts.loc[starts["start_s"] > 0, "case"], *self.intervals["case"]}

    def renamed(self, names: Mapping[str, str]) -> "Context":
        """With other names for the cases that `names` holds."""
        cases = self.cases.assign(case=[names.get(case, case) for case in self.cases["case"]])
        intervals = self.intervals.assign(case=[names.get(case, case) for case in self.intervals["case"]])
        return replace(self, cases=cases.astype({"case": object}), intervals=intervals.astype({"case": object}))

    def _spelt_as(self, known: Collection[str]) -> "Context":
        """Refuses a case that is nearly a known one, such as `7` for `007`, and one that is listed twice."""
        named = self.renamed(footage_names(self.names, known))
        for path, table in ((self.cases_file, named.cases), (self.intervals_file, named.intervals)):
            without_row = {loose_name(case): case for case in set(known) - set(table["case"])}
            for case in sorted(set(table["case"]) - set(known)):
                if loose_name(case) in without_row:
                    raise UserError(
                        f"{path}: names {case}, which is no case; did you mean {without_row[loose_name(case)]}?"
                    )
        twice = named.cases["case"][named.cases["case"].duplicated()]
        if len(twice):
            raise UserError(f"{self.cases_file}: lists {some(twice)} twice")
        return named

    def named_as(self, known: Collection[str], *, strict: bool) -> "Context":
        """With the cases spelt as in `known`. Rows of other cases are refused if `strict`, and otherwise named."""
        named = self._spelt_as(known)
        problems = Problems()
        for path, table in ((self.cases_file, named.cases), (self.intervals_file, named.intervals)):
            lost = sorted(set(table["case"]) - set(known))
            if lost and known and (strict or len(lost) == table["case"].nunique()):
                problems.add(f"{path}: names {some(lost)}, but the cases are {some(known)}")
            elif lost and known:
                say(f"{path}: not used: the rows of {some(lost)}, which are not among these cases.")
        problems.raise_any()
        return named

    def only(self, known: Collection[str]) -> "Context":
        """The rows of the `known` cases, from tables that are expected to speak of others too."""
        named = self._spelt_as(known)
        cases = named.cases[named.cases["case"].isin(known)]
        intervals = named.intervals[named.intervals["case"].isin(known)]
        return Context(
            self.cases_file if len(cases) else None, self.intervals_file if len(intervals) else None, cases, intervals
        )

    def _check_time(self, case: str, column: str, end_s: float, what_ends: str) -> None:
        if self._start_s(case) >= end_s:
            raise UserError(
                f"{self.cases_file}: {case} starts at {self._start_s(case):g} s, but {what_ends}. {CLOCK_HINT}"
            )
        times_s = self.intervals.loc[self.intervals["case"] == case, column]
        if (times_s > end_s + END_SLACK_S).any():
            raise UserError(
                f"{self.intervals_file}: an interval of {case} has {column} {times_s.max():g}, but {what_ends}. "
                f"{CLOCK_HINT}"
            )

    def check_end(self, case: str, duration_s: float) -> None:
        """Refuses a start or an interval that lies past the end of the case's video."""
        self._check_time(case, "end_s", duration_s, f"the video ends at {duration_s:g} s")

    def check_table_end(self, case: str, end_s: float) -> None:
        """For a box table with no video, which may stop early: refuses an interval that begins after it."""
        self._check_time(case, "start_s", end_s, f"its tracks end at {end_s:g} s")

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
