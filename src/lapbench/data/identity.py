"""Gives each recording a name that is safe to publish, and says which recordings show one operation."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lapbench.core.errors import Problems, UserError
from lapbench.core.files import Cache, digest, digest_files
from lapbench.core.naming import same_name
from lapbench.core.progress import progress
from lapbench.data.catalog import Entry
from lapbench.data.context import Context
from lapbench.data.formats.cholec import operation_name
from lapbench.data.sources import Source
from lapbench.video.recordings import Recording

# Only names of these forms, on the phantom's or a public set's footage, can be no patient's.
PUBLIC_NAME = re.compile(r"synthetic_\d{3,5}|v\d\d|video\d{2,3}|endoscapes_\d{3}")


@dataclass(frozen=True)
class Footage:
    """A recording as one source holds it."""

    source: Source
    name: str
    """Its case's name within the source."""
    recording: Recording
    masks: Mapping[int, Path] = field(default_factory=dict)


def _checked_digest(recording: Recording, cache: Cache) -> str:
    """A recording is read again only if one of its files has been touched."""

    def make(path: Path) -> None:
        recording.validate()
        path.write_text(recording.digest())

    stats = ((file.resolve(), file.stat()) for file in recording.files)
    touched = [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]
    return cache.get((sorted(recording.stills), touched), ".txt", make).read_text()


def _entry(name: str, footage: Footage, folder: Path, context: Context, cache: Cache) -> Entry:
    source = footage.source
    recording = context.cut(name, footage.recording)
    masks = dict(sorted(footage.masks.items()))
    groups = context.cases.reindex(columns=["case", "group"]).dropna()
    return Entry(
        name=name,
        digest=_checked_digest(recording, cache),
        synthetic=recording.is_synthetic(),
        files=[file.relative_to(folder) for file in recording.files],
        stills=sorted(recording.stills),
        start_s=recording.start_s,
        start_given=context.start_given(name),
        excluded_s=recording.excluded_s,
        source=source.name,
        optional_source=source.params.optional,
        site=source.params.site,
        terms=source.params.terms,
        aspect=source.format.aspect,
        stills_fps=recording.stills_fps or None,
        published_part=source.format.published_part(recording),
        group=next(iter(groups.loc[groups["case"] == name, "group"]), None),
        masks={frame: file.relative_to(folder) for frame, file in masks.items()},
        mask_values=source.mask_values,
        masks_digest=digest(list(masks), source.mask_values, digest_files(masks.values())) if masks else None,
    )


def _public_name(footage: Footage, entry: Entry) -> str | None:
    name = operation_name(footage.name)
    is_public = entry.synthetic or footage.source.format.public
    return name if is_public and PUBLIC_NAME.fullmatch(name) else None


def _with_operations(entries: Mapping[str, Entry], footage: Mapping[str, Footage]) -> dict[str, Entry]:
    """Cases of one name show one operation, if they come from one site or both from public sets."""
    operations: dict[tuple[str, str], str] = {}
    named = {}
    public_first = sorted(entries, key=lambda case: _public_name(footage[entries[case].name], entries[case]) is None)
    for case in public_first:
        entry = entries[case]
        found = footage[entry.name]
        shared_name = found.source.format.operation(found.name)
        is_public = _public_name(found, entry) is not None
        key = (same_name(entry.site), same_name(operation_name(shared_name)))
        operation = operations.setdefault(key, operation_name(shared_name) if is_public else case)
        named[case] = entry.model_copy(update={"operation": operation})
    return {case: named[case] for case in entries}


def catalog_entries(
    footage: Mapping[str, Footage], folder: Path, context: Context, cache: Cache, problems: Problems
) -> dict[str, Entry]:
    """Validates each recording. File names can be patients' names, so a private case gets a pseudonym."""
    entries: dict[str, Entry] = {}
    seen: dict[str, Recording] = {}
    for name, found in progress(footage.items(), "Checking recordings"):
        with problems.gather():
            entry = _entry(name, found, folder, context, cache)
            first = seen.setdefault(entry.digest, found.recording)
            if first is not found.recording:
                raise UserError(
                    f"{found.recording.path}: {name} is the same recording as {first.path}; keep one of them"
                )
            case = _public_name(found, entry) or f"case_{entry.digest[:10]}"
            if case in entries and entries[case].source == entry.source:
                raise UserError(f"{found.recording.path}: {name} and {entries[case].name} are both {case}; keep one")
            entries[f"{entry.source}_{case}" if case in entries else case] = entry
    if len({entry.synthetic for entry in entries.values()}) > 1:
        problems.add("the data folder mixes the phantom's videos with real ones; keep them in separate studies")
    return _with_operations(entries, footage)
