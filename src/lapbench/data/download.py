"""Fetching public data sets from their authors: a folder of a Git repository, or members of a zip archive."""

import shutil
import stat
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from posixpath import normpath
from typing import Annotated

from pydantic import Field

from lapbench.core.errors import UserError
from lapbench.core.params import Section
from lapbench.core.progress import progress

# Each request reads this much beyond what was asked, since a member's header and its data are read in turn.
READ_AHEAD_BYTES = 256 * 1024
OFFLINE_HINT = "With a copy on this machine, make the study with `lapbench init --data FOLDER`"


class DownloadParams(Section):
    """One folder of a Git repository, at a pinned commit."""

    url: str
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    folder: str


class ArchiveParams(Section):
    """Some members of a zip archive on a web server."""

    archive: Annotated[str, Field(pattern=r"^https?://")]
    folder: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    members: Annotated[list[Annotated[str, Field(pattern=r"^[\w-]+/[^/]+$")]], Field(min_length=1)]
    """Patterns such as `val_seg/*.jpg`: a folder, at any depth in the archive, and the files in it."""


Download = DownloadParams | ArchiveParams | list[DownloadParams | ArchiveParams]


def _fetch_repository(source: DownloadParams, out: Path) -> None:
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        for command in (
            ["init", "--quiet"],
            ["fetch", "--progress", "--depth=1", "--", source.url, source.commit],
            ["-c", "core.autocrlf=false", "checkout", source.commit, "--", source.folder],
        ):
            if subprocess.run(["git", "-C", scratch, *command], check=False).returncode:
                raise UserError(
                    f"{source.url}: {source.folder} cannot be fetched at commit {source.commit}. {OFFLINE_HINT}"
                )
        shutil.move(Path(scratch) / source.folder, out)


def _wanted_members(archive: zipfile.ZipFile, patterns: Sequence[str]) -> dict[Path, zipfile.ZipInfo]:
    """By where each goes. Only a member's last two names are kept, so none can land outside the folder."""
    wanted: dict[Path, zipfile.ZipInfo] = {}
    for pattern in patterns:
        names = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name and "\\" not in name]
        matches = [name for name in names if name.match(pattern) and not name.name.startswith(".")]
        if not matches:
            raise zipfile.BadZipFile(f"it holds no {pattern}")
        wanted |= {Path(*name.parts[-2:]): archive.getinfo(str(name)) for name in matches}
    return dict(sorted(wanted.items(), key=lambda item: item[1].header_offset))


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member that is a symbolic link gives the content of the member that it points to."""
    content = archive.read(member)
    if stat.S_ISLNK(member.external_attr >> 16):
        return archive.read(normpath(PurePosixPath(member.filename).parent / content.decode()))
    return content


def _fetch_members(source: ArchiveParams, out: Path) -> None:
    import aiohttp
    import fsspec

    # `trust_env` takes the machine's proxy settings, as Git does.
    web = fsspec.filesystem("http", client_kwargs={"trust_env": True})
    try:
        with web.open(source.archive, block_size=READ_AHEAD_BYTES, cache_type="readahead") as remote:
            archive = zipfile.ZipFile(remote)
            for name, member in progress(_wanted_members(archive, source.members).items(), f"Fetching {source.folder}"):
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (out / name).write_bytes(_content(archive, member))
    except FileNotFoundError:
        raise UserError(f"{source.archive}: cannot be reached. {OFFLINE_HINT}") from None
    except (aiohttp.ClientError, TimeoutError, zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise UserError(f"{source.archive}: its members cannot be fetched: {error}. {OFFLINE_HINT}") from None


def download(source: Download, out: Path) -> None:
    """Fetches a set as the folder `out`, or each of a list of sets as a folder in `out`. It appears only when whole."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        fetched = Path(scratch, out.name)
        if isinstance(source, list):
            for each in source:
                download(each, fetched / Path(each.folder).name)
        elif isinstance(source, ArchiveParams):
            _fetch_members(source, fetched)
        else:
            _fetch_repository(source, fetched)
        shutil.move(fetched, out)
