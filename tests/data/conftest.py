import pytest

import lapbench
from lapbench.core.errors import Problems
from lapbench.core.files import Cache
from lapbench.data.formats.cholec import TOOLS
from lapbench.data.inventory import Wanted, take_inventory
from lapbench.data.sources import DataParams


@pytest.fixture
def inventory(tmp_path_factory):
    """Reads a data folder as the check stage does, and raises with its problems."""
    cache = Cache(tmp_path_factory.mktemp("cache"), "")

    def take(folder, kind="lapbench", *, tools=TOOLS, grades=None, group_by=None, sources=None, register=None):
        data = DataParams(folder="", format=kind, stills_fps=25, terms="", sources=sources or {})
        problems = Problems()
        found = take_inventory(folder, data, Wanted(grades or {}, tools, [], group_by), cache, problems, register)
        problems.raise_any()
        return found

    return take


@pytest.fixture
def convert(tmp_path, tmp_path_factory):
    """Converts labels under `tmp_path` to a box table."""

    def run(source, video=None, **options):
        out = tmp_path_factory.mktemp("converted") / "boxes.csv"
        return lapbench.convert(tmp_path / source, out, video=video and tmp_path / video, **options)

    return run
