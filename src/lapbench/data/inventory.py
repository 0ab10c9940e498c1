"""Reads a data folder, source by source, and holds its labels against its footage."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from lapbench.core.account import Account
from lapbench.core.errors import Problems, UserError, some
from lapbench.core.files import Cache
from lapbench.core.naming import files_in, same_name
from lapbench.core.outputs import without_outputs
from lapbench.data import boxes as box_table
from lapbench.data import grades as grade_table
from lapbench.data.catalog import Catalog
from lapbench.data.context import Context
from lapbench.data.crosscheck import check_boxes, check_ratings, matched
from lapbench.data.formats.registry import has_boxes
from lapbench.data.identity import SourceFootage, catalog_entries, survey_all
from lapbench.data.records import Records, RecordsWanted
from lapbench.data.register import Register
from lapbench.data.sources import DataParams, Source, find_sources
from lapbench.data.table_files import label_file, other_tables, refuse_misnamed


@dataclass(frozen=True)
class Wanted:
    """The labels that a study uses: the scales in `grades`, and boxes and masks if there are `tools`."""

    grades: Mapping[str, list[int]]
    tools: Sequence[str] | None
    variables: Sequence[str]
    group_by: str | None
    records: RecordsWanted = field(default_factory=RecordsWanted)


@dataclass(frozen=True)
class Inventory:
    """All that the data folder holds. Its tables name the cases as the catalog does."""

    catalog: Catalog
    ratings: pd.DataFrame
    boxes: pd.DataFrame
    graded: pd.DataFrame
    """`case, video, key, group` and the variables. With no `group_by`, each case is a group of its own."""
    takeovers: pd.DataFrame
    notes: list[str]
    """These go into the report, so they name no file and no case."""
    account: Account
    records: Records

    @property
    def labelled(self) -> Catalog:
        """The cases with boxes or masks."""
        masked = [case for case, entry in self.catalog.cases.items() if entry.masks]
        return self.catalog.only([*self.boxes["case"].unique(), *masked])


@dataclass(frozen=True)
class FolderTables:
    """The grades, cases and intervals that lie in one folder."""

    grades_file: Path | None = None
    ratings: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=grade_table.COLUMNS))
    context: Context = field(default_factory=lambda: Context.read(None, None))

    @property
    def names(self) -> set[str]:
        """The cases that they speak of."""
        return {*self.ratings["case"], *self.context.names}


def _stacked(tables: Sequence[pd.DataFrame], columns: Sequence[str]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=columns)


def _read_tables(folder: Path, wanted: Wanted, account: Account, problems: Problems) -> FolderTables:
    tables = FolderTables()
    contexts = [tables.context]
    with problems.gather():
        cases_file = label_file(folder, "cases")
        contexts.append(
            Context.read(cases_file, None, wanted.variables, wanted.group_by, with_trainees=False, account=account)
        )
    with problems.gather():
        contexts.append(Context.read(None, label_file(folder, "intervals"), account=account))
    with problems.gather():
        refuse_misnamed(folder)
    with problems.gather():
        tables = replace(tables, grades_file=label_file(folder, "grades"))
        if wanted.grades and tables.grades_file:
            ratings = grade_table.read_ratings(tables.grades_file, list(wanted.grades), account, problems)
            tables = replace(tables, ratings=ratings)
    return replace(tables, context=Context.joined(contexts))


def _matched_tables(tables: FolderTables, names: Mapping[str, str], wanted: Wanted, problems: Problems) -> FolderTables:
    """`names` maps each case that these tables may speak of to its name in the study."""
    context = tables.context
    with problems.gather():
        context = context.named_as(names, strict=True)
    ratings = tables.ratings
    if tables.grades_file and len(ratings):
        ratings = matched(ratings, tables.grades_file, names, problems)
        check_ratings(ratings, wanted.grades, tables.grades_file, problems)
    return FolderTables(tables.grades_file, ratings.assign(case=ratings["case"].map(names)), context.renamed(names))


def _read_source(
    source: Source, names: Collection[str], wanted: Wanted, account: Account, problems: Problems
) -> tuple[list[SourceFootage], pd.DataFrame]:
    """A source's footage with its masks, and its boxes under the source's own case names."""
    labels = source.params.labels if wanted.tools else []
    boxes = pd.DataFrame(columns=box_table.COLUMNS)
    masks = {}
    boxed_names: set[str] = set()
    if "boxes" in labels:
        with problems.gather():
            boxed_names = source.boxed_names()
    recordings = source.recordings({*names, *boxed_names}, account, problems)
    if "boxes" in labels:
        with problems.gather():
            boxes = source.boxes(recordings, wanted.tools or [], account, problems)
            boxes = matched(boxes, source.folder, recordings, problems)
            check_boxes(boxes, wanted.tools or [], source.folder, problems)
    if "masks" in labels:
        with problems.gather():
            masks = source.masks(recordings, account)
    return [
        SourceFootage(source, name, recording, masks.get(name, {})) for name, recording in recordings.items()
    ], boxes


def _by_study_name(footage: Sequence[SourceFootage]) -> dict[str, SourceFootage]:
    """A name that occurs in several sources becomes `SOURCE/NAME`."""
    spellings = {(each.source.name, same_name(each.name)) for each in footage}
    sources_with = Counter(name for _, name in spellings)
    shared = {name for name, count in sources_with.items() if count > 1}
    return {
        f"{each.source.name}/{each.name}" if same_name(each.name) in shared else each.name: each for each in footage
    }


def _graded(catalog: Catalog, names: set[str], context: Context, wanted: Wanted) -> pd.DataFrame:
    entries = {case: entry for case, entry in catalog.cases.items() if entry.name in names}
    rows = [(case, entry.name, entry.split_key, entry.operation) for case, entry in entries.items()]
    cases = pd.DataFrame(sorted(rows), columns=["case", "video", "key", "group"])
    taken = sorted(set(wanted.variables) & set(cases))
    if taken:
        raise UserError(f"params.yaml: variables: {some(taken)} is a name that lapbench uses; rename that column")
    if not rows or not (wanted.variables or wanted.group_by):
        return cases.reindex(columns=[*cases, *wanted.variables])
    if context.cases_file is None:
        raise UserError("the data folder has no cases.csv, which variables or split.group_by in params.yaml needs")
    return cases.assign(**context.rows(cases["video"]).filter(["group", *wanted.variables]))


def _used_ratings(tables: Sequence[FolderTables], folder: Path, wanted: Wanted, problems: Problems) -> pd.DataFrame:
    ratings = _stacked([each.ratings for each in tables], grade_table.COLUMNS)
    files = [each.grades_file for each in tables if each.grades_file]
    if wanted.grades and not files:
        others = [path.name for path in other_tables(folder)]
        advice = f"rename the one that holds the grades ({some(others)})" if others else "add it"
        problems.add(f"{folder}: has no grades.csv or grades.xlsx; {advice}, or set `scales: []` in params.yaml")
    for scale in wanted.grades if len(ratings) else []:
        if scale not in set(ratings["scale"]):
            problems.add(f"{files[0]}: has no {scale} grades; add them, or take {scale} out of scales in params.yaml")
    return ratings[ratings["scale"].isin(wanted.grades)]


def _notes(tables: Sequence[FolderTables], cases: Collection[str], folder: Path, wanted: Wanted) -> list[str]:
    notes = []
    ratings = _stacked([each.ratings for each in tables], grade_table.COLUMNS)
    used = ratings["scale"].isin(wanted.grades)
    if not used.all():
        notes.append(f"{(~used).sum()} ratings are on scales that params.yaml does not list, and are not used.")
    ungraded = set(cases) - set(ratings.loc[used, "case"])
    if len(ratings) and ungraded:
        notes.append(f"{len(ungraded)} of {len(cases)} recordings have no grade.")
    if not (wanted.grades or wanted.records.scales):
        has_grades = any(each.grades_file for each in tables)
        why = "scales in params.yaml is empty" if has_grades else "the study has no grades"
        notes.append(f"The difficulty stages are skipped: {why}.")
    if wanted.tools is None:
        why = "detectors in params.yaml is empty" if has_boxes(folder) else "the study has no boxes"
        notes.append(f"Detection, tracking and APMs are skipped: {why}.")
    return notes


def _published(table: pd.DataFrame, catalog: Catalog, order: Sequence[str]) -> pd.DataFrame:
    """The table under the catalog's names for its cases."""
    cases = {entry.name: case for case, entry in catalog.cases.items()}
    named = table.assign(case=table["case"].map(cases)).dropna(subset="case")
    return named.sort_values(list(order), kind="stable", ignore_index=True)


def take_inventory(
    folder: Path, data: DataParams, wanted: Wanted, cache: Cache, problems: Problems, register: Register | None = None
) -> Inventory:
    """Notes every problem, and returns what could be read. `register` remembers the recordings of earlier runs."""
    if not folder.is_dir():
        raise UserError(f"{folder}: the data folder does not exist")
    account = Account()
    records = Records.read(folder, data.format == "cholec80", wanted.records, problems)
    sources = find_sources(folder, data, problems) if records.uses_frames or wanted.tools else []
    folders = dict.fromkeys([folder, *(source.folder for source in sources)])
    tables = {each: _read_tables(each, wanted, account, problems) for each in folders}
    found: list[SourceFootage] = []
    boxes_by_source = {}
    for source in sources:
        shared_names = {name.removeprefix(f"{source.name}/") for name in tables[folder].names}
        names = shared_names | tables[source.folder].names
        source_footage, boxes_by_source[source.name] = _read_source(source, names, wanted, account, problems)
        found += source_footage

    footage = _by_study_name(found)
    unfilmed = records.without_footage(footage)
    matched_tables = [_matched_tables(tables[folder], {name: name for name in [*footage, *unfilmed]}, wanted, problems)]
    boxes = []
    for source in sources:
        study_names = {each.name: name for name, each in footage.items() if each.source is source}
        if source.folder != folder:
            matched_tables.append(_matched_tables(tables[source.folder], study_names, wanted, problems))
        source_boxes = boxes_by_source[source.name]
        boxes.append(source_boxes.assign(case=source_boxes["case"].map(study_names)))
    context = Context.joined([each.context for each in matched_tables])
    ratings = _used_ratings(matched_tables, folder, wanted, problems)
    if len(ratings):
        account.left_out(folder, "recordings with no grade", sorted({*footage, *unfilmed} - set(ratings["case"])))

    surveys = survey_all(footage, cache, problems)
    entries = catalog_entries(footage, surveys, folder, context, register or Register(), problems)
    catalog = Catalog(
        stills_fps=data.stills_fps,
        cases=entries | records.entries(unfilmed, context, data.format == "cholec80", problems),
        absent_sources=sorted(set(data.sources) - {source.name for source in sources}),
    )
    records = records.completed(catalog, wanted.variables, account, problems)
    ratings = records.with_outcomes(_published(ratings, catalog, grade_table.COLUMNS), catalog, problems)
    graded = _graded(catalog, set(), context, wanted)
    with problems.gather():
        graded = _graded(catalog, {catalog.cases[case].name for case in ratings["case"]}, context, wanted)
    notes = _notes(matched_tables, [*footage, *unfilmed], folder, wanted)
    damaged = [surveyed for surveyed in surveys.values() if surveyed.damage]
    if damaged:
        notes.append(f"{len(damaged)} recordings have damaged stretches, which are not measured.")
    account.lines += [line for surveyed in damaged for line in surveyed.damage]
    for read_folder in [source.folder for source in sources] or [folder]:
        account.settle(read_folder, without_outputs(files_in(read_folder)))
    notes += [f"The data folder does not hold the source {name}." for name in catalog.absent_sources]
    return Inventory(
        catalog=catalog,
        ratings=ratings,
        boxes=_published(_stacked(boxes, box_table.COLUMNS), catalog, box_table.KEY),
        graded=graded,
        takeovers=_published(context.intervals.query("kind == 'takeover'"), catalog, ["case", "start_s"]),
        notes=notes,
        account=account,
        records=records,
    )
