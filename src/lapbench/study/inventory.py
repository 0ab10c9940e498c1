"""Reads a data folder and holds its labels against its footage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import PositiveFloat

from lapbench.core.errors import Problems, UserError, some, suggest
from lapbench.core.params import Section
from lapbench.core.progress import progress
from lapbench.data import boxes as box_table
from lapbench.data import grades as grade_table
from lapbench.data.cases import read_cases, rows_for
from lapbench.data.m2cai16 import read_m2cai16
from lapbench.study.catalog import Catalog, Entry
from lapbench.video.recordings import Recording, find_recordings


class DataParams(Section):
    folder: str
    format: Literal["lapbench", "m2cai16"]
    stills_fps: PositiveFloat


@dataclass(frozen=True)
class Inventory:
    catalog: Catalog
    ratings: pd.DataFrame
    boxes: pd.DataFrame
    notes: list[str]


def label_file(folder: Path, name: str) -> Path | None:
    """`grades.csv`, `boxes.csv` or `cases.csv`, in any letter case."""
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == name), None)


def _check_ratings(ratings: pd.DataFrame, grades: Mapping[str, list[int]], path: Path, problems: Problems) -> None:
    for scale, allowed in grades.items():
        rows = ratings[ratings["scale"] == scale]
        if rows.empty:
            problems.add(f"{path}: has no {scale} grades; add them, or take {scale} out of scales in params.yaml")
        for line, row in rows[~rows["grade"].isin(allowed)].iterrows():
            problems.add(f"{path}, line {line}: grade {row['grade']} is not on the {scale} scale ({some(allowed)})")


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
            width, height = next(recording.every_frame()).image.shape[1::-1]
            if (width, height) != stated:
                raise UserError(f"{path}: case {case} is {width}×{height} pixels, not {stated[0]}×{stated[1]}")


def _catalog(recordings: Mapping[str, Recording], data: DataParams, problems: Problems) -> Catalog:
    """File names can be patients' names, so a private case goes by a pseudonym made from its content."""
    cases: dict[str, Entry] = {}
    seen: dict[str, Recording] = {}
    for name, recording in progress(recordings.items(), "Checking recordings"):
        with problems.gather():
            next(recording.every_frame())
            entry = Entry(name=name, digest=recording.digest(), synthetic=recording.is_synthetic())
            if (first := seen.setdefault(entry.digest, recording)) is not recording:
                raise UserError(f"{recording.path}: {name} is the same recording as {first.path}; keep one of them")
            public = entry.synthetic or data.format == "m2cai16"
            cases[name if public else f"case_{entry.digest[:10]}"] = entry
    if len({entry.synthetic for entry in cases.values()}) > 1:
        problems.add("the data folder mixes the phantom's videos with real ones; keep them in separate studies")
    return Catalog(stills_fps=data.stills_fps, cases=cases)


def graded_cases(found: Inventory, folder: Path, variables: Sequence[str], group_by: str | None) -> pd.DataFrame:
    """`case, video, key, group` and the variables. With no `group_by`, each case is a group of its own."""
    entries = found.catalog.only(found.ratings["case"]).cases
    cases = pd.DataFrame(
        [(case, entry.name, entry.digest[:12], case) for case, entry in entries.items()],
        columns=["case", "video", "key", "group"],
    )
    if not entries or not (variables or group_by):
        return cases.reindex(columns=[*cases, *variables])
    if taken := sorted(set(variables) & set(cases)):
        raise UserError(f"params.yaml: variables: {some(taken)} is a name that lapbench uses; rename that column")
    if (path := label_file(folder, "cases.csv")) is None:
        raise UserError(f"{folder}: has no cases.csv, which variables or split.group_by in params.yaml needs")
    return cases.assign(**rows_for(read_cases(path, variables, group_by), cases["video"], path).drop(columns="case"))


def take_inventory(
    folder: Path, data: DataParams, grades: Mapping[str, list[int]], tools: Sequence[str] | None
) -> Inventory:
    """Reads the labels that are in use: the scales in `grades`, and boxes if there are `tools`. Lists every problem."""
    if not folder.is_dir():
        raise UserError(f"{folder}: the data folder does not exist")
    problems, notes = Problems(), []
    recordings: dict[str, Recording] = {}
    ratings, boxes = pd.DataFrame(columns=grade_table.COLUMNS), pd.DataFrame(columns=box_table.COLUMNS)
    grades_file, boxes_file = label_file(folder, "grades.csv"), label_file(folder, "boxes.csv")
    if data.format == "m2cai16":
        boxes_file = folder / "Annotations"
    with problems.gather():
        recordings = find_recordings(folder, data.stills_fps)

    def match(table: pd.DataFrame, path: Path) -> None:
        if recordings and (lost := sorted(set(table["case"]) - set(recordings))):
            problems.add(
                f"{path}: no video or stills are named {some(lost)}; {suggest(lost[0], list(recordings)[:999])}"
            )

    with problems.gather():
        if not grades:
            why = "scales in params.yaml is empty" if grades_file else "the study has no grades"
            notes.append(f"The difficulty stages are skipped: {why}.")
        elif grades_file is None:
            raise UserError(f"{folder}: has no grades.csv; add it, or set `scales: []` in params.yaml")
        else:
            ratings = grade_table.read_ratings(grades_file)
            _check_ratings(ratings, grades, grades_file, problems)
            if unused := ratings[~ratings["scale"].isin(grades)].shape[0]:
                notes.append(f"{unused} ratings are on scales that params.yaml does not list, and are not used.")
            ratings = ratings[ratings["scale"].isin(grades)]
            match(ratings, grades_file)
            if ungraded := set(recordings) - set(ratings["case"]):
                notes.append(f"{len(ungraded)} of {len(recordings)} recordings have no grade.")
    with problems.gather():
        if tools is None:
            why = "detectors in params.yaml is empty" if boxes_file else "the study has no boxes"
            notes.append(f"Detection, tracking and APMs are skipped: {why}.")
        elif boxes_file is None:
            raise UserError(f"{folder}: has no boxes.csv; add it, or set `detectors: []` in params.yaml")
        else:
            voc = data.format == "m2cai16"
            boxes = read_m2cai16(folder, data.stills_fps) if voc else box_table.read_boxes(boxes_file)
            _check_boxes(boxes, recordings, tools, boxes_file, problems)
            match(boxes, boxes_file)
    catalog = _catalog(recordings, data, problems)
    problems.raise_any()
    cases = {entry.name: case for case, entry in catalog.cases.items()}
    ratings, boxes = (table.assign(case=table["case"].map(cases)) for table in (ratings, boxes))
    return Inventory(
        catalog,
        ratings.sort_values(grade_table.COLUMNS, ignore_index=True),
        boxes.sort_values(box_table.KEY, kind="stable", ignore_index=True),
        notes,
    )
