"""Reads a data folder and holds its labels against its footage."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import PositiveFloat

from lapbench.core.errors import Problems, UserError, some, suggest
from lapbench.core.files import Cache
from lapbench.core.naming import footage_names
from lapbench.core.params import Section
from lapbench.core.progress import progress, say
from lapbench.data import boxes as box_table
from lapbench.data import grades as grade_table
from lapbench.data.catalog import Catalog, Entry
from lapbench.data.context import Context
from lapbench.data.formats.cholec import operation_name
from lapbench.data.formats.registry import PUBLIC, Format, label_file, read_labels, stills_rate
from lapbench.video.finding import find_recordings
from lapbench.video.recordings import Recording

# Only names of these forms, on the phantom's or a public set's footage, can be no patient's.
PUBLIC_NAME = re.compile(r"synthetic_\d{3,5}|v\d\d|video\d{2,3}")


class DataParams(Section):
    folder: str
    format: Format
    stills_fps: PositiveFloat
    terms: str


@dataclass(frozen=True)
class Wanted:
    """The labels that a study uses: the scales in `grades`, and boxes if there are `tools`."""

    grades: Mapping[str, list[int]]
    tools: Sequence[str] | None
    variables: Sequence[str]
    group_by: str | None


@dataclass(frozen=True)
class Inventory:
    catalog: Catalog
    ratings: pd.DataFrame
    boxes: pd.DataFrame
    graded: pd.DataFrame
    """`case, video, key, group` and the variables. With no `group_by`, each case is a group of its own."""
    takeovers: pd.DataFrame
    notes: list[str]


def _check_ratings(ratings: pd.DataFrame, grades: Mapping[str, list[int]], path: Path, problems: Problems) -> None:
    for scale, allowed in grades.items():
        rows = ratings[ratings["scale"] == scale]
        if rows.empty:
            problems.add(f"{path}: has no {scale} grades; add them, or take {scale} out of scales in params.yaml")
        for line, row in rows[~rows["grade"].isin(allowed)].iterrows():
            problems.add(f"{path}, line {line}: grade {row['grade']} is not on the {scale} scale ({some(allowed)})")
    for line, case in ratings.loc[ratings.duplicated(["case", "scale", "rater"]), "case"].items():
        problems.add(f"{path}, line {line}: case {case} is graded twice on one scale by one rater")


def _check_boxes(
    boxes: pd.DataFrame, recordings: Mapping[str, Recording], tools: Sequence[str], path: Path, problems: Problems
) -> None:
    for tool in sorted(set(boxes["tool"].dropna()) - set(tools)):
        problems.add(f"{path}: {tool} is not among the tools in params.yaml; {suggest(tool, tools)}")
    if box_table.has_identities(boxes) and (bare := box_table.present(boxes)["track"].isna()).any():
        problems.add(f"{path}: {bare.sum()} boxes have no track, though others do; give all or none")
    for case, rows in boxes[boxes["case"].isin(recordings)].groupby("case"):
        recording, stated = recordings[case], tuple(rows[["width", "height"]].iloc[0])
        with problems.gather():
            if recording.stills and (absent := sorted(set(rows["frame"]) - set(recording.stills))):
                raise UserError(f"{path}: case {case} has boxes but no image for frame {some(absent)}")
            if (size := recording.size()) != stated:
                raise UserError(f"{path}: case {case} is {size[0]}×{size[1]} pixels, not {stated[0]}×{stated[1]}")


def _matched(table: pd.DataFrame, path: Path, recordings: Mapping[str, Recording], problems: Problems) -> pd.DataFrame:
    table = table.assign(case=table["case"].map(footage_names(set(table["case"]), recordings)))
    if recordings and (lost := sorted(set(table["case"]) - set(recordings))):
        problems.add(
            f"{path}: no video or stills are named {some(lost, 50)}; {suggest(lost[0], list(recordings)[:999])}"
        )
    return table


def _checked_digest(recording: Recording, cache: Cache) -> str:
    """A recording is read again only if one of its files has been touched."""

    def make(path: Path) -> None:
        recording.validate()
        path.write_text(recording.digest())

    stats = ((file.resolve(), file.stat()) for file in recording.files)
    return cache.get(
        [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats], ".txt", make
    ).read_text()


def _catalog(
    recordings: Mapping[str, Recording], folder: Path, data: DataParams, cache: Cache, problems: Problems
) -> Catalog:
    """File names can be patients' names, so a private case goes by a pseudonym made from its content."""
    cases: dict[str, Entry] = {}
    seen: dict[str, Recording] = {}
    for name, recording in progress(recordings.items(), "Checking recordings"):
        with problems.gather():
            entry = Entry(
                name=name,
                digest=_checked_digest(recording, cache),
                synthetic=recording.is_synthetic(),
                files=[file.relative_to(folder) for file in recording.files],
                stills=sorted(recording.stills),
                start_s=recording.start_s,
                excluded_s=recording.excluded_s,
            )
            if (first := seen.setdefault(entry.digest, recording)) is not recording:
                raise UserError(f"{recording.path}: {name} is the same recording as {first.path}; keep one of them")
            public = (entry.synthetic or data.format in PUBLIC) and PUBLIC_NAME.fullmatch(operation_name(name))
            cases[operation_name(name) if public else f"case_{entry.digest[:10]}"] = entry
    if len({entry.synthetic for entry in cases.values()}) > 1:
        problems.add("the data folder mixes the phantom's videos with real ones; keep them in separate studies")
    return Catalog(stills_fps=data.stills_fps, cases=cases)


def _graded(catalog: Catalog, names: set[str], context: Context, wanted: Wanted) -> pd.DataFrame:
    rows = [(case, entry.name, entry.digest[:12], case) for case, entry in catalog.cases.items() if entry.name in names]
    cases = pd.DataFrame(sorted(rows), columns=["case", "video", "key", "group"])
    if taken := sorted(set(wanted.variables) & set(cases)):
        raise UserError(f"params.yaml: variables: {some(taken)} is a name that lapbench uses; rename that column")
    if not rows or not (wanted.variables or wanted.group_by):
        return cases.reindex(columns=[*cases, *wanted.variables])
    if context.cases_file is None:
        raise UserError("the data folder has no cases.csv, which variables or split.group_by in params.yaml needs")
    return cases.assign(**context.rows(cases["video"]).filter(["group", *wanted.variables]))


def take_inventory(folder: Path, data: DataParams, wanted: Wanted, cache: Cache, problems: Problems) -> Inventory:
    """Notes every problem, and returns what could be read."""
    if not folder.is_dir():
        raise UserError(f"{folder}: the data folder does not exist")
    files = {name: label_file(folder, name) for name in ("grades", "boxes", "cases", "intervals")}
    ratings, boxes = pd.DataFrame(columns=grade_table.COLUMNS), pd.DataFrame(columns=box_table.COLUMNS)
    context, notes = Context.read(None, None), []
    with problems.gather():
        context = Context.read(files["cases"], files["intervals"], wanted.variables, wanted.group_by)
    with problems.gather():
        if wanted.grades and files["grades"] is None:
            raise UserError(f"{folder}: has no grades.csv or grades.xlsx; add it, or set `scales: []` in params.yaml")
        if wanted.grades and files["grades"]:
            ratings = grade_table.read_ratings(files["grades"], list(wanted.grades))
    with problems.gather():
        if wanted.tools and data.format == "lapbench":
            boxes = read_labels(data.format, folder, {}, data.stills_fps, wanted.tools)
    names = {*ratings["case"], *boxes["case"], *context.cases["case"]}
    recordings = find_recordings([folder], data.stills_fps, names, problems)
    data = data.model_copy(update={"stills_fps": stills_rate(data.format, recordings, data.stills_fps)})
    with problems.gather():
        context = context.named_as(recordings, strict=True)
    if files["grades"] and len(ratings):
        ratings = _matched(ratings, files["grades"], recordings, problems)
        _check_ratings(ratings, wanted.grades, files["grades"], problems)
        if unused := (~ratings["scale"].isin(wanted.grades)).sum():
            notes.append(f"{unused} ratings are on scales that params.yaml does not list, and are not used.")
        ratings = ratings[ratings["scale"].isin(wanted.grades)]
        if ungraded := sorted(set(recordings) - set(ratings["case"])):
            notes.append(f"{len(ungraded)} of {len(recordings)} recordings have no grade.")
            say(f"These recordings have no grade: {some(ungraded, 50)}.")  # Notes go into the report; names must not.
    if not wanted.grades:
        why = "scales in params.yaml is empty" if files["grades"] else "the study has no grades"
        notes.append(f"The difficulty stages are skipped: {why}.")
    if wanted.tools is None:
        why = "detectors in params.yaml is empty" if files["boxes"] else "the study has no boxes"
        notes.append(f"Detection, tracking and APMs are skipped: {why}.")
    else:
        with problems.gather():
            if data.format != "lapbench":
                boxes = read_labels(data.format, folder, recordings, data.stills_fps, wanted.tools)
            boxes = _matched(boxes, files["boxes"] or folder, recordings, problems)
            _check_boxes(boxes, recordings, wanted.tools, files["boxes"] or folder, problems)
    catalog = _catalog(
        {case: context.cut(case, each) for case, each in recordings.items()}, folder, data, cache, problems
    )
    graded = _graded(catalog, set(), context, wanted)
    with problems.gather():
        graded = _graded(catalog, set(ratings["case"]), context, wanted)
    cases = {entry.name: case for case, entry in catalog.cases.items()}
    ratings, boxes, takeovers = (
        table.assign(case=table["case"].map(cases))
        .dropna(subset="case")
        .sort_values(order, kind="stable", ignore_index=True)
        for table, order in (
            (ratings, grade_table.COLUMNS),
            (boxes, box_table.KEY),
            (context.intervals.query("kind == 'takeover'"), ["case", "start_s"]),
        )
    )
    return Inventory(catalog, ratings, boxes, graded, takeovers, notes)
