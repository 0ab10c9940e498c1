"""Where the one copy of the pipeline files lies: inside an installed wheel, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


def is_study(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("params.yaml", "dvc.yaml", "src/lapbench"))
