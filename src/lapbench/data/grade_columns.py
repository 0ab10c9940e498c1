"""Tells which columns of a table hold grades, and whose. A column that could be two things is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import pandas as pd

from lapbench.core.errors import UserError, some
from lapbench.data.tables import Table

PERSON = {"rater", "grader", "reviewer", "reader", "observer", "assessor", "annotator", "r"}
GRADE = {"grade", "grades", "grading", "score", "scale", "rating", "class", "classification", "difficulty"}
IDENTIFIER = {"id", "no", "nr", "number", "name", "initials", "code"}
# Words that make a column something other than a rater's grade.
BYSTANDER = {
    *("complete", "completed", "status", "done", "checked", "verified", "locked", "valid", "flag", "version"),
    *("note", "notes", "comment", "comments", "remark", "remarks", "reason", "text", "description", "findings"),
    *("confidence", "conf", "confident", "certainty", "uncertainty", "sure", "quality", "probability", "prob"),
    *("date", "time", "timestamp", "duration", "seconds", "minutes", "frame", "by"),
    *("experience", "years", "level", "role", "seniority", "count", "agreement", "sd", "std", "diff", "difference"),
    *("predicted", "prediction", "pred", "model", "ai", "ratings", "raters"),
    *IDENTIFIER,
}
# Worked out from the raters' columns, so used only where there are none.
COMPUTED = {"mean", "average", "avg", "median", "mode", "majority", "sum", "total"}
# These are people's names too, so the values decide.
EXTREMES = ("max", "min")
DECIDED = {"consensus", "final", "adjudicated", "agreed", "truth"}
# Scales that a table may hold besides the study's.
OTHER_SCALES = ("parkland", "sugrue", "nassar", "asa", "aast", "clavien", "tokyo", "osats", "goals")
RATER_COLUMN = re.compile(rf"(?:{'|'.join(PERSON - {'r'})})(?:_?(?:{'|'.join(IDENTIFIER)}))?|(?:graded|rated)_by")
# REDCap's own way of holding several ratings of one record.
REDCAP_REPEATS = ("redcap_repeat_instance", "repeat_instance", "redcap_event_name", "event_name")


@dataclass(frozen=True)
class GradeColumn:
    """A column that holds grades."""

    name: str
    scale: str | None
    """None where its heading names none."""
    words: tuple[str, ...]
    """What the heading says besides the scale and words such as `grade`: usually who the rater is."""


def scale_in(text: str, scales: Sequence[str]) -> str | None:
    """The scale that a heading or a cell in lower case names."""
    named = [scale for scale in scales if re.search(f"(?<![a-z]){re.escape(scale)}(?![a-z])", text)]
    return max(named, key=len, default=None)


def rater_column(table: Table) -> str | None:
    """The column that says who gave each row's grade."""
    named = [name for name in table.cells if RATER_COLUMN.fullmatch(name)]
    return next(iter(named or [name for name in REDCAP_REPEATS if name in table.cells]), None)


def _candidate(name: str, scales: Sequence[str]) -> GradeColumn | None:
    scale = scale_in(name, scales)
    if name == "case" or RATER_COLUMN.fullmatch(name) or (scale is None and scale_in(name, OTHER_SCALES)):
        return None
    # A range such as `(1-5)` explains the scale.
    rest = re.sub(r"(?<![^_])(?:[01]_(?:to_)?\d\d?|i_i?v)$", "", name.replace(scale, "_") if scale else name)
    words = re.findall(r"[^\W\d_]+|\d+", rest)
    names_a_rater = len(words) > 1 and words[0] in PERSON and (words[0] != "r" or words[1].isdecimal())
    if not (scale or names_a_rater or words[:1] == ["grade"]) or BYSTANDER & set(words):
        return None
    if scale and words and words[-1] in PERSON - {"r"}:  # `Parkland rater` is who gave the grade.
        return None
    return GradeColumn(name, scale, tuple(word for word in words if word not in GRADE))


def _two_readings(table: Table, column: GradeColumn, other: GradeColumn, choice: str) -> UserError:
    return UserError(f"{table.path}: {table.heading(column.name)} stands beside {table.heading(other.name)}, {choice}")


def _is_computed(table: Table, column: GradeColumn, columns: Sequence[GradeColumn]) -> bool:
    if len(column.words) != 1 or column.words[0] not in EXTREMES:
        return bool(COMPUTED & set(column.words))
    others = [other.name for other in columns if other is not column and not COMPUTED & set(other.words)]
    values = table.cells[[column.name, *others]].apply(pd.to_numeric, errors="coerce").dropna(subset=column.name)
    return (
        len(others) > 1
        and len(values) > 0
        and values[column.name].eq(values[others].agg(column.words[0], axis=1)).all()
    )


def _refuse_unclear_pair(table: Table, column: GradeColumn, other: GradeColumn) -> None:
    """Two columns of one scale must plainly be two raters'."""
    truth = "and either could be the truth. Keep the raters' columns, to be voted on, or the one grade alone"
    if DECIDED & set(column.words):
        raise _two_readings(table, column, other, truth)
    added = column.words[len(other.words) :]
    if not added or column.words[: len(other.words)] != other.words:
        return
    if not other.words and (added[-1] in ("1", "a") or (other.scale is None and added[0] in PERSON)):
        raise _two_readings(table, column, other, truth)  # With a first rater, the plain column is something else.
    if not (PERSON & set(added) or added[0].isdecimal() or len(added[0]) == 1):
        choice = (
            f"and could be a further rater or something else. Head each rater's column like {column.scale or 'grade'}"
            "_rater_2, and anything else without the scale's or rater's name"
        )
        raise _two_readings(table, column, other, choice)


def _without_derived(table: Table, columns: Sequence[GradeColumn]) -> list[GradeColumn]:
    """Among the columns of one scale."""
    given = [column for column in columns if not _is_computed(table, column, columns)] or list(columns)
    for column, other in permutations(given, 2):
        _refuse_unclear_pair(table, column, other)
    return given


def _holds_numbers(table: Table, column: GradeColumn) -> bool:
    return bool(table.cells[column.name].str.fullmatch(r"(?i)(?:grade\s*)?(?:\d+(?:[.,]0+)?|[ivx]+)").any())


def grade_columns(table: Table, scales: Sequence[str]) -> list[GradeColumn]:
    """The columns that hold a rater's grades, on one of the `scales` or on one that the heading does not name."""
    if "grade" in table.cells and "scale" in table.cells:
        return [GradeColumn("grade", None, ())]
    candidates = [column for name in table.cells if (column := _candidate(name, scales))]
    by_scale = [column for column in candidates if column.scale]
    for column in candidates if by_scale else []:
        if column.scale is None and _holds_numbers(table, column):
            choice = (
                "and could hold grades or something else, such as the rater's number. Put the scale in its heading, "
                "head it rater, or give it another heading"
            )
            raise _two_readings(table, column, by_scale[0], choice)
    if not by_scale and "grade" in table.cells and rater_column(table):
        return [GradeColumn("grade", None, ())]
    candidates = by_scale or candidates
    if not candidates and ("scale" in table.cells or rater_column(table)):
        candidates = [GradeColumn(name, None, ()) for name in ("score", "rating") if name in table.cells][:1]
    if not candidates:
        raise UserError(
            f"{table.path}: has no column of grades among {some(map(table.heading, table.cells))}. Name it grade, or "
            f"name one for each rater, such as rater_1 or {scales[0]}_anna"
        )
    columns = []
    for scale in dict.fromkeys(column.scale for column in candidates):
        columns += _without_derived(table, [column for column in candidates if column.scale == scale])
    return columns
