"""A small CSV table of what a person did in a review, in order. It is theirs: no analysis replaces or deletes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pandas as pd
from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError

from lapbench.core.errors import UserError
from lapbench.core.files import read_text, write_text
from lapbench.core.outputs import HIDDEN
from lapbench.data.tables import Table, read_table, to_csv


class Entry(BaseModel):
    """One row. Further columns, such as a person's own remarks, are kept."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="allow")

    case: str


EntryT = TypeVar("EntryT", bound=Entry)


def fault_of(error: ValidationError) -> str:
    """The first thing that is wrong with an entry, in words."""
    fault = error.errors()[0]
    return ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])


@dataclass(frozen=True)
class Ledger(Generic[EntryT]):
    """The file at `path`, whose rows are of one `kind`. It is read anew each time, since people may edit it."""

    path: Path
    kind: type[EntryT]

    def read(self) -> list[EntryT]:
        """All rows. None, if there is no file."""
        if not self.path.exists() or len(read_text(self.path).strip().splitlines()) < 2:
            return []
        fields = self.kind.model_fields
        table = read_table(self.path, [name for name, field in fields.items() if field.is_required()])
        columns = {}
        for name in table.cells:
            filled = Table(self.path, table.cells[table.cells[name] != ""])
            is_number = name in fields and fields[name].annotation in (float, float | None)
            if len(filled.cells):
                read = filled.seconds if name.endswith("_s") else filled.numbers
                columns[name] = read(name) if is_number else filled.text(name)
        entries = []
        for line, row in pd.DataFrame(columns).sort_index().iterrows():
            try:
                entries.append(self.kind.model_validate(row.dropna().to_dict()))
            except ValidationError as error:
                raise UserError(f"{self.path}, line {line}: {fault_of(error)}") from None
        return entries

    def of(self, case: str) -> list[EntryT]:
        """One case's rows."""
        return [entry for entry in self.read() if entry.case == case]

    @contextmanager
    def editing(self) -> Iterator[list[EntryT]]:
        """Yields all rows, and saves the list as the block leaves it. Another editor waits meanwhile."""
        (self.path.parent / HIDDEN).mkdir(exist_ok=True)
        with FileLock(self.path.parent / HIDDEN / f"{self.path.name}.lock"):
            entries = self.read()
            yield entries
            rows = [entry.model_dump() for entry in entries]
            write_text(self.path, to_csv(pd.DataFrame(rows, columns=None if rows else list(self.kind.model_fields))))
