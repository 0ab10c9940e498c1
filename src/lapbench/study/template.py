"""Where the one copy of the pipeline files lies: inside an installed wheel, or at the root of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
PRESET_FOLDER = PACKAGE / "presets"


def is_study(folder: Path) -> bool:
    """Whether the folder holds a pipeline with its params and code."""
    return all((folder / name).exists() for name in ("params.yaml", "dvc.yaml", "src/lapbench"))


def preset_names() -> list[str]:
    """`demo`, which is params.yaml as it stands, and each file of the presets folder but the layer for real footage."""
    return ["demo", *sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml") if path.stem != "real_footage")]
