"""The footage that a command is given, with what the tables that lie beside it say of its time."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd

from lapbench.core.errors import Problems, UserError
from lapbench.core.naming import files_in, footage_names, plain_path
from lapbench.core.outputs import without_outputs
from lapbench.core.progress import say
from lapbench.data.boxes import looked_at, usual_step_s
from lapbench.data.context import Context
from lapbench.data.table_files import label_file, refuse_misnamed
from lapbench.data.tables import header_of, read_table
from lapbench.video.finding import find_recordings, whole_case_of
from lapbench.video.recordings import Recording

# `ward/op/part1.mp4` and `ward/videos/op/` still belong to the data folder `ward`.
FOLDERS_ABOVE = 2


@dataclass(frozen=True)
class GivenFootage:
    """What a command works on."""

    recordings: dict[str, Recording]
    """By case, each with its start and its excluded intervals."""
    context: Context


@dataclass(frozen=True)
class _Tables:
    named: Context
    """Those named on the command line."""
    within: list[Context]
    """Those of a given folder, which speak of its footage alone."""
    above: list[Context]
    """Those of the folders around what was given, which speak of other cases too."""

    @property
    def names(self) -> set[str]:
        return {case for each in (self.named, *self.within, *self.above) for case in each.names}

    def of_cases(self, cases: Mapping[str, object], *, all_footage: bool) -> Context:
        """With `all_footage`, `cases` are all that the given folders hold, so each of their intervals must fit one."""
        contexts = [self.named.named_as(cases, strict=False)]
        for context in self.within:
            must_fit = all_footage and context.intervals_file is not None
            contexts.append(context.named_as(cases, strict=True) if must_fit else context.only(cases))
        return Context.joined([*contexts, *(context.only(cases) for context in self.above)])


def _folders_within(path: Path) -> list[Path]:
    if not path.is_dir():
        return []
    tables = [file for file in files_in(path) if file.stem.lower() in ("cases", "intervals")]
    return list(dict.fromkeys([path, *(file.parent for file in without_outputs(tables))]))


def _table_above(folder: Path, name: str) -> Path | None:
    """A folder around the footage need be no data folder, so a file there counts only if it has our columns."""
    path = label_file(folder, name) if os.access(folder, os.R_OK) else None
    return path if path and {"case", "start_s", "kind"} & set(header_of(path)) else None


def _read_tables(
    paths: Sequence[Path], cases: Path | None, intervals: Path | None, variables: Sequence[str], with_trainees: bool
) -> _Tables:
    """A named cases table replaces the folders' own. Named intervals add to theirs, as excluded time always is."""
    named = Context.read(cases, intervals, variables, with_trainees=with_trainees)
    given = [file for file in (cases, intervals) if file]
    for path in filter(Path.is_dir, paths):
        refuse_misnamed(path, given)
    within = {plain_path(folder): folder for path in paths for folder in _folders_within(path)}
    above = {folder for path in paths for folder in plain_path(path).parents[:FOLDERS_ABOVE]} - set(within)

    def tables_of(folders: Iterable[Path], find: Callable[[Path, str], Path | None]) -> list[Context]:
        found = []
        for folder in folders:
            cases_file = None if cases else find(folder, "cases")
            if cases_file:
                found.append(Context.read(cases_file, None, variables, with_trainees=with_trainees))
            intervals_file = find(folder, "intervals")
            if intervals_file and not (intervals and intervals_file.samefile(intervals)):
                found.append(Context.read(None, intervals_file))
        return found

    return _Tables(named, tables_of(within.values(), label_file), tables_of(sorted(above), _table_above))


def _announce(tables: _Tables, cases: Iterable[str]) -> None:
    for context in (*tables.within, *tables.above):
        if set(footage_names(context.names, cases).values()) & set(cases):
            say(f"Using {context.cases_file or context.intervals_file}.")


def known_cases(paths: Sequence[Path]) -> set[str]:
    """The cases that the tables beside some footage name, which say what files are the parts of one."""
    folders = [path if path.is_dir() else path.parent for path in paths if path.exists()]
    names: set[str] = set()
    for folder, name in product(folders, ("cases", "intervals", "grades")):
        with suppress(UserError, PermissionError):  # `lapbench check` says what is wrong with a table.
            file = label_file(folder, name)
            names |= set(read_table(file, ["case"]).cells["case"]) if file else set()
    return names


def open_footage(
    paths: Sequence[Path],
    stills_fps: float,
    *,
    cases: Path | None = None,
    intervals: Path | None = None,
    variables: Sequence[str] = (),
    with_trainees: bool = False,
    problems: Problems | None = None,
) -> GivenFootage:
    """The recordings of videos and folders, cut as their data folder's tables and the named tables say.

    `with_trainees` also reads the columns for the cohort's pages. With `problems`, a case that cannot be used is noted
    there and left out; a table that cannot be used always raises.
    """
    tables = _read_tables(paths, cases, intervals, variables, with_trainees)
    noted = problems or Problems()
    earlier_problems = len(noted.messages)
    found = find_recordings(paths, stills_fps, tables.names | known_cases(paths), noted)
    for path in filter(Path.is_file, paths):
        _refuse_lone_part(path, found, tables)
    context = tables.of_cases(found, all_footage=len(noted.messages) == earlier_problems)
    _announce(tables, found)
    recordings = {}
    for case, recording in found.items():
        with noted.gather():
            if case in context.timed_cases and not recording.stills:
                context.check_end(case, recording.timing().duration_s)
            recordings[case] = context.cut(case, recording)
    if problems is None:
        noted.raise_any()
    return GivenFootage(recordings, context)


def context_of_live(
    file: Path | None, case: str, cases: Path | None, intervals: Path | None, variables: Sequence[str]
) -> Context:
    """What the named tables, and those around a `file` that may not exist yet, say of an operation that is going on."""
    tables = _read_tables([file] if file else [], cases, intervals, variables, with_trainees=False)
    _announce(tables, [case])
    return tables.of_cases({case: file}, all_footage=False)


def _refuse_lone_part(path: Path, found: Mapping[str, Recording], tables: _Tables) -> None:
    """A lone part is a case of its own whose time starts at 0, so the whole operation's intervals do not fit it."""
    timed = {case for each in (tables.named, *tables.within, *tables.above) for case in each.timed_cases}
    whole = whole_case_of(path, timed)
    if path.stem in found and whole is not None:
        raise UserError(
            f"{path}: is one part of {whole}, whose start or intervals count from the first part; "
            "give its folder, or all its parts"
        )


def context_of_tracks(
    table: pd.DataFrame,
    video: Path | None,
    footage: Mapping[str, Recording],
    cases: Path | None = None,
    intervals: Path | None = None,
) -> Context:
    """What the named tables, and those of the data folder `video`, say of the cases in a box table."""
    tables = _read_tables([video] if video else [], cases, intervals, (), with_trainees=True)
    by_case = dict(iter(looked_at(table).groupby("case")))
    context = tables.of_cases(by_case, all_footage=False)
    _announce(tables, by_case)
    for case in sorted(context.timed_cases & set(by_case)):
        times_s = by_case[case]["time_s"].to_numpy()
        if case in footage and not footage[case].stills:
            context.check_end(case, footage[case].timing().duration_s)
        elif len(times_s) > 1:
            context.check_table_end(case, times_s[-1] + usual_step_s(times_s))
    return context
