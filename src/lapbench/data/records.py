"""What a data folder records of its cases besides footage and ratings: activity, outcomes and split lists."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some, suggest
from lapbench.core.files import digest, write_json
from lapbench.core.naming import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_in, footage_names
from lapbench.data import split_lists
from lapbench.data.activity import Activity, ActivityParams, Inputs, Source, column_of, find_activity, with_signals
from lapbench.data.catalog import Catalog, Entry
from lapbench.data.context import Context
from lapbench.data.crosscheck import matched
from lapbench.data.formats.cholec import operation_name
from lapbench.data.headers import column_name
from lapbench.data.outcomes import Length, Outcome, YesNo, read_outcome
from lapbench.data.table_files import label_file
from lapbench.data.timeline import intervals_of

OUTCOME_COLUMNS = ["case", "scale", "rater", "grade", "value"]
RECORD = "record"
"""The rater of an outcome."""


@dataclass(frozen=True)
class RecordsWanted:
    """The params that say which records a study uses. With no `scales` it uses none."""

    scales: Sequence[str] = ()
    inputs: Inputs = "frames"
    activity: ActivityParams = field(default_factory=lambda: ActivityParams(source=None, signals=None))
    defined_outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    lists: str | None = None

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """The scales that are outcomes."""
        return {scale: self.defined_outcomes[scale] for scale in self.scales if scale in self.defined_outcomes}

    @property
    def rated(self) -> list[str]:
        """The scales that the grades table holds."""
        return [scale for scale in self.scales if scale not in self.defined_outcomes]


def _has_footage(folder: Path) -> bool:
    return folder.is_dir() and any(file.suffix.lower() in VIDEO_SUFFIXES | IMAGE_SUFFIXES for file in files_in(folder))


@dataclass(frozen=True)
class Records:
    """`read` starts them, and `completed` adds what needs the study's cases."""

    wanted: RecordsWanted
    folder: Path
    uses_frames: bool = True
    uses_activity: bool = False
    activity: Mapping[str, Activity] = field(default_factory=dict)
    """By the user's name of each case and, once completed, by the catalog's."""
    signals: list[str] = field(default_factory=list)
    source: Source | None = None
    outcomes: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=OUTCOME_COLUMNS))
    """Rows for the ratings table. A number has its `value`, and the grade 0 until the split cuts it."""
    lists: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=split_lists.COLUMNS))
    durations_s: Mapping[str, float] = field(default_factory=dict)
    """Of each operation, from its `start_s`."""
    inputs_s: Mapping[str, float] = field(default_factory=dict)
    """How much of that has all the inputs that the study takes."""

    @classmethod
    def read(cls, folder: Path, is_cholec80: bool, wanted: RecordsWanted, problems: Problems) -> "Records":
        """Decides what `inputs: auto` means for this folder, and reads its activity."""
        if not wanted.scales:
            return cls(wanted, folder)
        inputs = wanted.inputs
        if inputs == "auto" and _has_footage(folder / "videos" if is_cholec80 else folder):
            inputs = "frames"
        activity = {}
        with problems.gather():
            # Cholec80's phases are reported by grade, whatever the models take.
            readers = find_activity(folder) if inputs != "frames" or is_cholec80 else {}
            if not readers and inputs in ("activity", "both"):
                raise UserError(f"{folder}: has no activity/CASE.csv or activity.csv, which inputs: {inputs} needs")
            if inputs == "auto":
                inputs = "activity" if readers else "frames"
            for name, read in readers.items():
                with problems.gather():
                    activity[name] = read()
        return cls(wanted, folder, inputs != "activity", inputs in ("activity", "both"), activity)

    def without_footage(self, footage: Collection[str]) -> list[str]:
        """The cases that exist through their activity alone."""
        if self.uses_frames:
            return []
        return [name for name in footage_names(self.activity, footage).values() if name not in footage]

    def entries(self, names: Sequence[str], context: Context, public: bool, problems: Problems) -> dict[str, Entry]:
        """Catalog entries for `without_footage`. A private case gets a pseudonym made from its signals."""
        entries: dict[str, Entry] = {}
        starts_s = context.cases.reindex(columns=["case", "start_s"]).set_index("case")["start_s"].dropna()
        for name in names:
            activity = self.activity[name]
            content = digest(activity.signals.sort_index(axis=1).to_csv())
            case = operation_name(name) if public else f"case_{content[:10]}"
            if case in entries:
                problems.add(f"{activity.path}: {name} has the same activity as {entries[case].name}; keep one of them")
            entries[case] = Entry(
                name=name,
                digest=content,
                synthetic=False,
                files=[],
                stills=[],
                start_s=starts_s.get(name, 0.0),
                excluded_s=tuple(intervals_of(context.intervals, name, "excluded")),
                operation=case,
                split_key=content[:12],
            )
            with problems.gather():
                context.check_end(name, activity.duration_s)
        return entries

    def _source(self) -> Source | None:
        stated = self.wanted.activity.source
        sources = {activity.source or stated for activity in self.activity.values()}
        if None in sources:
            raise UserError("params.yaml: set activity.source to people or model, to say who made the activity")
        if len(sources | {stated} - {None}) > 1:
            raise UserError(f"{self.folder}: its activity, or activity.source, is partly people and partly model")
        return next(iter(sources), None)

    def _signals(self, account: Account) -> list[str]:
        found = sorted({name for activity in self.activity.values() for name in activity.signals})
        columns = sorted(set(map(column_of, found)))
        chosen = [column_name(name) for name in self.wanted.activity.signals or columns]
        for name in sorted(set(chosen) - set(columns)):
            raise UserError(f"params.yaml: activity.signals: the activity has no {name}; {suggest(name, columns)}")
        for column in chosen:
            lacking = [name for name, each in self.activity.items() if column not in map(column_of, each.signals)]
            if lacking:
                account.understood(self.folder, f"the signal {column} is unknown for {some(lacking)}")
        account.left_out(self.folder, "signals", sorted(set(columns) - set(chosen)))
        account.understood(self.folder, f"activity of {len(self.activity)} cases, by the second: {some(chosen, 30)}")
        return [name for name in found if column_of(name) in chosen]

    def _durations_s(self, catalog: Catalog, activity: Mapping[str, Activity]) -> dict[str, float]:
        durations_s = {case: each.duration_s for case, each in activity.items()}
        if self.uses_frames:
            durations_s = {
                case: entry.duration_s or (max(entry.stills, default=0) + 1) / (entry.stills_fps or catalog.stills_fps)
                for case, entry in catalog.cases.items()
            }
        return {case: length_s - catalog.cases[case].start_s for case, length_s in durations_s.items()}

    def _outcome_rows(
        self, scale: str, cases: Mapping[str, str], durations_s: Mapping[str, float], variables: Sequence[str]
    ) -> pd.DataFrame:
        outcome = self.wanted.outcomes[scale]
        if isinstance(outcome, Length):
            values = pd.Series(durations_s, dtype=float) / 60
        else:
            path = label_file(self.folder, "cases")
            if path is None:
                raise UserError(f"{self.folder}: has no cases.csv, which holds the outcome {scale}")
            if column_name(outcome.column) in map(column_name, variables):
                raise UserError(f"params.yaml: {outcome.column} is an outcome, so it cannot be among variables too")
            values = read_outcome(path, outcome)
            values = values.rename(footage_names(values.index, cases))
            values = values[values.index.isin(cases)].rename(cases)
        rows = pd.DataFrame({"case": values.index, "scale": scale, "rater": RECORD, "grade": 0})
        if isinstance(outcome, YesNo):
            return rows.assign(grade=values.to_numpy(int), value=float("nan"))
        return rows.assign(value=values.to_numpy())

    def completed(self, catalog: Catalog, variables: Sequence[str], account: Account, problems: Problems) -> "Records":
        """With the outcomes and the lists read, and every case under the catalog's name for it."""
        if not self.wanted.scales:
            return self
        cases = {entry.name: case for case, entry in catalog.cases.items()}
        spelt = footage_names(self.activity, cases)
        activity = {cases[spelt[name]]: each for name, each in self.activity.items() if spelt[name] in cases}
        account.use(path for each in self.activity.values() for path in (each.path, *each.further_paths))
        account.left_out(self.folder, "tables of activity with no video", sorted(set(spelt.values()) - set(cases)))
        durations_s = self._durations_s(catalog, activity)
        inputs_s = dict(durations_s)
        for case in activity if self.uses_activity else []:
            inputs_s[case] = min(inputs_s[case], activity[case].duration_s - catalog.cases[case].start_s)
        records = replace(self, activity=activity, durations_s=durations_s, inputs_s=inputs_s)
        with problems.gather():
            if self.uses_activity:
                records = replace(records, signals=self._signals(account), source=self._source())
        for scale in self.wanted.outcomes:
            with problems.gather():
                rows = self._outcome_rows(scale, cases, records.durations_s, variables)
                unknown = sorted(name for name, case in cases.items() if case not in set(rows["case"]))
                account.left_out(self.folder, f"cases with no {scale}", unknown)
                records = replace(
                    records, outcomes=pd.concat([records.outcomes, rows]) if len(records.outcomes) else rows
                )
        with problems.gather():
            if self.wanted.lists:
                path = self.folder / self.wanted.lists
                lists = split_lists.read_split_lists(path, self.wanted.scales)
                lists = matched(lists, path, cases, problems)
                account.use(files_in(path) if path.is_dir() else [path])
                records = replace(records, lists=lists.assign(case=lists["case"].map(cases)).dropna(subset="case"))
        return records

    def with_outcomes(self, ratings: pd.DataFrame, catalog: Catalog, problems: Problems) -> pd.DataFrame:
        """The ratings, and the outcomes as further rows. Each of their cases must have the inputs of the study."""
        if len(self.outcomes):
            ratings = pd.concat([ratings, self.outcomes], ignore_index=True) if len(ratings) else self.outcomes
        lacking = sorted(catalog.cases[case].name for case in set(ratings["case"]) - set(self.activity))
        if self.uses_activity and self.activity and lacking:
            problems.add(f"{self.folder}: has no activity for {some(lacking, 50)}, which inputs in params.yaml needs")
        return ratings.reindex(columns=OUTCOME_COLUMNS).reset_index(drop=True)

    def too_short(self, cases: Collection[str], needed_s: float) -> dict[str, float]:
        """Those of the cases whose video, or whose activity if the study takes it, lasts less than `needed_s`."""
        return {case: self.inputs_s[case] for case in sorted(cases) if self.inputs_s.get(case, needed_s) < needed_s}

    def phase_minutes(self, cases: Collection[str]) -> pd.DataFrame:
        """`case, phase, minutes` over each whole operation that has phases, in the phases' usual order."""
        rows = []
        for case in sorted(set(cases) & set(self.activity)):
            phases = self.activity[case].signals.filter(regex="^phase=")
            for name, present in phases.items():
                rows.append((case, name.removeprefix("phase="), present.sum() / 60, present.idxmax()))
        table = pd.DataFrame(rows, columns=["case", "phase", "minutes", "first_s"])
        order = table.groupby("phase")["first_s"].transform("median")
        return table.assign(first_s=order).sort_values(["first_s", "phase", "case"]).drop(columns="first_s")

    def save_inputs(self, folder: Path, cases: Collection[str]) -> None:
        """Writes `about.json` and, where the study takes activity, `CASE.parquet` with the signals that it uses."""
        write_json(folder / "about.json", {"frames": self.uses_frames, "signals": self.signals, "source": self.source})
        for case in sorted(set(cases)) if self.uses_activity else []:
            with_signals(self.activity[case].signals, self.signals).to_parquet(folder / f"{case}.parquet")
