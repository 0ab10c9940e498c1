"""Which code is running, and whether it is a study's own."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lapbench.core.errors import some
from lapbench.core.files import digest, digest_files, read_text
from lapbench.study import paths
from lapbench.study.fingerprints import Fingerprint, installed_version
from lapbench.study.template import PACKAGE

# A change in one of these can change a case's results.
LIBRARIES = (
    "av",
    "boxmot",
    "nncf",
    "numpy",
    "opencv-python-headless",
    "openvino",
    "scipy",
    "timm",
    "torch",
    "ultralytics",
)
# The stages that make what `analyze` uses.
STAGES = ("features", "train", "evidence", "detector", "detect", "track", "apm")


def _modules(package: Path) -> set[Path]:
    """Relative to the package, and without the pipeline's files that a wheel carries."""
    return {path.relative_to(package) for path in package.rglob("*.py")} - {
        path.relative_to(package) for path in package.glob("template/**/*.py")
    }


@cache
def running_code_digest() -> str:
    """A hash of this lapbench's modules and of the versions of the libraries that compute its results."""
    modules = digest_files(PACKAGE / module for module in sorted(_modules(PACKAGE)))
    return digest(modules, [installed_version(library) for library in LIBRARIES])


def _same_statements(first: Path, second: Path) -> bool:
    if not (first.is_file() and second.is_file()):
        return False
    if first.read_bytes() == second.read_bytes():
        return True
    try:
        return ast.dump(ast.parse(first.read_bytes())) == ast.dump(ast.parse(second.read_bytes()))
    except SyntaxError:
        return False


def changed_modules(root: Path) -> Iterator[str]:
    """The modules in which the study's copy of the code differs from the running one, comments aside."""
    copy = root / "src" / "lapbench"
    modules = sorted(_modules(PACKAGE) | _modules(copy))
    return (module.as_posix() for module in modules if not _same_statements(PACKAGE / module, copy / module))


def version_notes(root: Path) -> list[str]:
    """Sentences on how the running code and libraries differ from those of the study in `root`."""
    changed = list(changed_modules(root))
    files = [root / paths.fingerprint(stage) for stage in STAGES]
    fingerprints = [Fingerprint.model_validate_json(read_text(file)) for file in files if file.is_file()]
    libraries = sorted({library for each in fingerprints for library in each.changed_libraries()})
    notes = []
    if changed:
        notes.append(
            f"The installed lapbench is not the study's code: they differ in {some(changed, 3)}. These results "
            "come from the installed code, so the study's scores may not hold for them. Upgrade and rerun the "
            "study or, to use its own code, set PYTHONPATH to its src folder."
        )
    if libraries:
        notes.append(f"The installed {some(libraries)} is not the version that the study last ran with.")
    return notes
