"""Gives each recording a name that is safe to publish, and says which recordings show one operation."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import av
from pydantic import BaseModel

from lapbench.core.errors import Problems, UserError
from lapbench.core.files import Cache, digest, digest_files, read_text, write_text
from lapbench.core.naming import same_name
from lapbench.core.progress import progress
from lapbench.data.catalog import Entry
from lapbench.data.clocks import last_frame_s
from lapbench.data.context import Context
from lapbench.data.formats.cholec import operation_name
from lapbench.data.register import KEY_LENGTH, Register
from lapbench.data.sources import Source
from lapbench.video.containers import open_video
from lapbench.video.recordings import Recording

# Only names of these forms, on the phantom's or a public set's footage, can be no patient's.
PUBLIC_NAME = re.compile(r"synthetic_\d{3,5}|v\d\d|video\d{2,3}|endoscapes_\d{3}")


@dataclass(frozen=True)
class SourceFootage:
    """A recording as one source holds it."""

    source: Source
    name: str
    """Its case's name within the source."""
    recording: Recording
    masks: Mapping[int, Path] = field(default_factory=dict)


class Survey(BaseModel):
    """What reading a recording through has found."""

    digest: str
    """Of its files."""
    pictures_digest: str
    """Of its coded pictures alone, which a change of tags or container leaves as they are."""
    duration_s: float | None
    last_frame_s: float | None
    damage: list[str]


def _pictures_digest(recording: Recording) -> str:
    total = hashlib.sha256()
    for path in recording.files:
        with open_video(path) as (container, stream), suppress(av.FFmpegError):
            for packet in container.demux(stream):
                total.update(bytes(packet))
    return total.hexdigest()


def survey(recording: Recording, cache: Cache) -> Survey:
    """Refuses unusable footage. A recording is read again only if one of its files has been touched."""

    def make(path: Path) -> None:
        timing = recording.validate()
        files_digest = recording.digest()
        found = Survey(
            digest=files_digest,
            pictures_digest=files_digest if recording.stills else _pictures_digest(recording),
            duration_s=None if recording.stills else timing.duration_s,
            last_frame_s=last_frame_s(timing.times_s),
            damage=timing.notes,
        )
        write_text(path, found.model_dump_json())

    key = (sorted(recording.stills), recording.stamp())
    return Survey.model_validate_json(read_text(cache.get(key, ".json", make)))


def _entry(name: str, footage: SourceFootage, folder: Path, context: Context, surveyed: Survey) -> Entry:
    source = footage.source
    recording = context.cut(name, footage.recording)
    masks = dict(sorted(footage.masks.items()))
    groups = context.cases.reindex(columns=["case", "group"]).dropna()
    return Entry(
        name=name,
        digest=surveyed.digest,
        duration_s=surveyed.duration_s,
        last_frame_s=surveyed.last_frame_s,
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


def _public_name(footage: SourceFootage, entry: Entry) -> str | None:
    name = operation_name(footage.name)
    is_public = entry.synthetic or footage.source.format.public
    return name if is_public and PUBLIC_NAME.fullmatch(name) else None


def _with_operations(entries: Mapping[str, Entry], footage: Mapping[str, SourceFootage]) -> dict[str, Entry]:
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


def survey_all(footage: Mapping[str, SourceFootage], cache: Cache, problems: Problems) -> dict[str, Survey]:
    """Of each recording that can be used. A second copy of one, even with other tags, is a problem."""
    surveys: dict[str, Survey] = {}
    seen: dict[str, Recording] = {}
    for name, found in progress(footage.items(), "Checking recordings"):
        with problems.gather():
            surveyed = survey(found.recording, cache)
            first = seen.setdefault(surveyed.pictures_digest, found.recording)
            if first is not found.recording:
                raise UserError(
                    f"{found.recording.path}: {name} is the same recording as {first.path}; keep one of them"
                )
            surveys[name] = surveyed
    return surveys


def catalog_entries(
    footage: Mapping[str, SourceFootage],
    surveys: Mapping[str, Survey],
    folder: Path,
    context: Context,
    register: Register,
    problems: Problems,
) -> dict[str, Entry]:
    """The surveyed cases. File names can be patients' names, so a private case gets a pseudonym."""
    by_name = {name: _entry(name, footage[name], folder, context, surveyed) for name, surveyed in surveys.items()}
    real = {name: surveys[name] for name, entry in by_name.items() if not entry.synthetic}
    keys = register.keys({name: (each.digest, each.pictures_digest) for name, each in real.items()})
    entries: dict[str, Entry] = {}
    for name, entry in by_name.items():
        key = keys.get(name, entry.digest[:KEY_LENGTH])
        case = _public_name(footage[name], entry) or f"case_{key[:10]}"
        if case in entries and entries[case].source == entry.source:
            problems.add(f"{footage[name].recording.path}: {name} and {entries[case].name} are both {case}; keep one")
            continue
        entries[f"{entry.source}_{case}" if case in entries else case] = entry.model_copy(update={"split_key": key})
        if entry.duration_s is not None:
            with problems.gather():
                context.check_end(name, entry.duration_s)
    if len({entry.synthetic for entry in entries.values()}) > 1:
        problems.add("the data folder mixes the phantom's videos with real ones; keep them in separate studies")
    return _with_operations(entries, footage)
