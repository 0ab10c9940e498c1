"""Writes a command's results without losing anybody's work.

lapbench replaces or deletes a file only if it has a receipt for it: the hash of what it wrote there. A file with no
receipt, or one that no longer matches, is somebody's work. Nothing is replaced before the new result is whole.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePath

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter, ValidationError

from lapbench.core.errors import UserError, some
from lapbench.core.files import atomic, digest_files, write_text
from lapbench.core.progress import say

HIDDEN = ".lapbench"
RECEIPTS = Path(HIDDEN, "receipts.json")
SHOWN_OBSTACLES = 8
WAY_OUT = "Move it away, or write somewhere else"


def _obstacle(path: Path, hashes: list[str]) -> str | None:
    """Why `path` must not be replaced, given the hashes of what lapbench wrote there. None if it may be."""
    if path.is_symlink():
        return f"{path}: is a link, which lapbench does not replace. {WAY_OUT}"
    if path.is_dir():
        return f"{path}: is a folder, and a file name is needed"
    if not path.exists():
        nearest = next(parent for parent in path.absolute().parents if parent.exists())
        return None if nearest.is_dir() else f"{nearest}: is a file, and a folder is needed. {WAY_OUT}"
    if not hashes:
        return f"{path}: already exists, and lapbench has no record of writing it. {WAY_OUT}"
    if digest_files([path]) not in hashes:
        return f"{path}: has been changed since lapbench wrote it. {WAY_OUT}"
    return None


# Single files


def _receipt_of(path: Path) -> Path:
    return path.parent / f".{path.name}{HIDDEN}"


def _hashes_of(path: Path) -> list[str]:
    receipt = _receipt_of(path)
    return receipt.read_text(errors="replace").split() if receipt.is_file() else []


def check_output_file(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses a `path` that is one of the `inputs` or somebody's work. Call it before the work begins."""
    if path.is_file() and any(each.exists() and path.samefile(each) for each in inputs):
        raise UserError(f"{path}: is also an input; choose another --out")
    if path.is_file() and not path.is_symlink() and path.stat().st_size == 0:
        return  # As `mktemp` makes it.
    obstacle = _obstacle(path, _hashes_of(path))
    if obstacle:
        raise UserError(obstacle)


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which takes the place of `path` if the block succeeds."""
    check_output_file(path)
    with atomic(path) as partial:
        yield partial
        check_output_file(path)
        new_hash = digest_files([partial])
        # Both versions have a receipt for a moment, so that a kill leaves neither without one.
        write_text(_receipt_of(path), "\n".join([*_hashes_of(path), new_hash]))
    write_text(_receipt_of(path), new_hash + "\n")


# Folders


class Receipt(BaseModel):
    """For one part of an output folder: files that are replaced together."""

    cases: list[str] = []
    key: str | None = None
    """What the files were made from."""
    notes: list[str] = []
    """What the user was told when they were made."""
    files: dict[str, list[str]] = {}
    """The hashes that each file may have, by its path from the output folder."""


_RECEIPTS = TypeAdapter(dict[str, Receipt])


def _read_receipts(root: Path) -> dict[str, Receipt]:
    if not (root / RECEIPTS).is_file():
        return {}
    try:
        receipts = _RECEIPTS.validate_json((root / RECEIPTS).read_bytes())
    except ValidationError:
        raise UserError(f"{root / RECEIPTS}: is damaged; write to another folder") from None
    names = [PurePath(name) for receipt in receipts.values() for name in receipt.files]
    if any(name.anchor or ".." in name.parts for name in names):
        raise UserError(f"{root / RECEIPTS}: names files outside its folder; write to another folder")
    return receipts


def _files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


class OutputFolder:
    """A folder of results in named parts, such as one for each case. Use it in a `with` block, from one thread.

    Files that lapbench did not write stay as they are, wherever they lie in it.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.receipts: dict[str, Receipt] = {}
        self._part_of: dict[str, str] = {}
        self._scratch = root / HIDDEN / "partial"
        self._lock = FileLock(root / HIDDEN / "lock", timeout=0)
        self._is_new = not root.exists()

    def __enter__(self) -> "OutputFolder":
        if self.root.exists() and not self.root.is_dir():
            raise UserError(f"{self.root}: is a file, and a folder is needed")
        (self.root / HIDDEN).mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(f"{self.root}: another lapbench command is writing there") from None
        try:
            self.receipts = _read_receipts(self.root)
        except BaseException:
            self._lock.release()
            raise
        self._part_of = {name: part for part, receipt in self.receipts.items() for name in receipt.files}
        shutil.rmtree(self._scratch, ignore_errors=True)  # What a killed run left.
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._lock.release()
        if not self.receipts:
            Path(self._lock.lock_file).unlink(missing_ok=True)
            with suppress(OSError):
                (self.root / HIDDEN).rmdir()
                if self._is_new:
                    self.root.rmdir()

    def _files(self, part: str) -> dict[str, list[str]]:
        return self.receipts.get(part, Receipt()).files

    def cases(self) -> set[str]:
        """The cases that have results here."""
        return {
            case
            for receipt in self.receipts.values()
            if any((self.root / name).exists() for name in receipt.files)
            for case in receipt.cases
        }

    def check_cases(self, cases: Iterable[str]) -> None:
        """Refuses a folder that holds results of other cases, which would be lost or pass for part of this set."""
        others = sorted(self.cases() - set(cases))
        if others:
            raise UserError(
                f"{self.root}: holds results of {some(others)}, which this run does not cover. Give those cases too, "
                "delete their results, or write somewhere else"
            )

    def check(self, part: str, names: Iterable[str] = ()) -> None:
        """Refuses, before the work, if somebody's work lies at the part's present files or at `names`."""
        self._check_free([*self._files(part), *names])

    def check_staged(self, staging: Path) -> None:
        """Refuses as `commit` would, so that several parts can be committed all or none."""
        self._check_free(_files_under(staging))

    def _check_free(self, names: Iterable[str]) -> None:
        obstacles = [_obstacle(self.root / name, self._hashes(name)) for name in dict.fromkeys(names)]
        found = list(dict.fromkeys(filter(None, obstacles)))
        if len(found) > SHOWN_OBSTACLES:
            found[SHOWN_OBSTACLES:] = [f"and {len(found) - SHOWN_OBSTACLES} more"]
        if found:
            raise UserError("\n".join(found))

    def _hashes(self, name: str) -> list[str]:
        return self._files(self._part_of[name]).get(name, []) if name in self._part_of else []

    def key_of(self, part: str) -> str | None:
        """What the part was made from. None unless all its files are still as they were written."""
        for name, hashes in self._files(part).items():
            if not (self.root / name).is_file() or digest_files([self.root / name]) not in hashes:
                return None
        return self.receipts.get(part, Receipt()).key

    def new_staging(self) -> Path:
        """An empty folder that stands for the output folder, for `commit`. Another process may fill it."""
        self._scratch.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def commit(
        self,
        part: str,
        staging: Path,
        *,
        cases: Iterable[str] = (),
        key: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        """Moves the files under `staging` into place, and removes the part's other files, which are outdated."""
        new = {name: [digest_files([staging / name])] for name in _files_under(staging)}
        self._check_free(new)
        outdated = {name: hashes for name, hashes in self._files(part).items() if name not in new}
        cases = sorted(cases)
        # Both versions have a receipt while the files move, so that a kill leaves none without one.
        both = {name: self._hashes(name) + hashes for name, hashes in new.items()}
        for name in new:
            former = self.receipts.get(self._part_of.get(name, part))
            if former is not None and name in former.files:
                del former.files[name]
                former.key = None
            self._part_of[name] = part
        self._save(part, Receipt(cases=cases, files=outdated | both))
        for name in new:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staging / name, self.root / name)
        self._remove(outdated)
        self._save(part, Receipt(cases=cases, key=key, notes=list(notes), files=new))
        shutil.rmtree(staging)

    @contextmanager
    def replacing(self, part: str, *, cases: Iterable[str] = ()) -> Iterator[Path]:
        """Yields a staging folder, and commits it if the block succeeds."""
        staging = self.new_staging()
        yield staging
        self.commit(part, staging, cases=cases)

    def _remove(self, files: dict[str, list[str]]) -> None:
        for name, hashes in files.items():
            path = self.root / name
            if _obstacle(path, hashes):
                say(f"{path}: is from an earlier run, but has been changed since, so it stays.")
                continue
            path.unlink(missing_ok=True)
            with suppress(OSError):  # Folders go only when they are empty.
                for folder in PurePath(name).parents[:-1]:
                    (self.root / folder).rmdir()

    def _save(self, part: str, receipt: Receipt) -> None:
        self.receipts[part] = receipt
        write_text(self.root / RECEIPTS, _RECEIPTS.dump_json(self.receipts).decode())


@contextmanager
def output_folder(root: Path, part: str, cases: Iterable[str], names: Iterable[str] = ()) -> Iterator[Path]:
    """For a result that is made in one go. Yields an empty folder, whose files move to `root` if the block succeeds.

    `part` is the command's name. `names` are files that are known to be coming, so that a clash is found early.
    """
    cases = list(cases)
    with OutputFolder(root) as folder:
        folder.check_cases(cases)
        folder.check(part, names)
        with folder.replacing(part, cases=cases) as staging:
            yield staging


def without_outputs(files: Iterable[Path]) -> list[Path]:
    """The files, less those that lapbench wrote into an output folder: overlays, masks, figures and tables."""

    @cache
    def written_under(folder: Path) -> frozenset[Path]:
        names = {name for receipt in _read_receipts(folder).values() for name in receipt.files}
        page = folder / "index.html"
        if not names and (folder / "apm.json").is_file() and page.is_file() and b"by lapbench" in page.read_bytes():
            names = {"overlay.mp4", *(f"figures/{path.name}" for path in folder.glob("figures/*"))}  # No receipts.
        return frozenset(folder / name for name in names)

    def is_output(file: Path) -> bool:
        return any(file in written_under(folder) for folder in file.parents)

    return [file for file in files if not is_output(file.absolute())]
