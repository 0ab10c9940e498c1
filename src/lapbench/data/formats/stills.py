"""The boxes of a folder of labelled stills, for scripts and tests."""

from pathlib import Path

import pandas as pd

from lapbench.core.account import Account
from lapbench.data.formats.registry import read_labels


def read_voc(folder: Path, fps: float) -> pd.DataFrame:
    """A box table from Pascal VOC files whose numbers count frames at `fps`."""
    return read_labels("voc", folder, {}, fps, (), Account())
