import numpy as np
import pandas as pd
import pytest

from lapbench.data.boxes import thin
from lapbench.motion.tool_changes import ToolChangeParams, tool_changes
from tests.builders import box_table


@pytest.mark.parametrize("fps", [1, 25])
@pytest.mark.parametrize(
    ("spells", "changes"),
    [
        ([("hook", 30), (None, 8), ("clipper", 6), (None, 8), ("hook", 20)], 2),
        ([("hook", 30), ("scissors", 8), ("hook", 20)], 0),
        ([("hook", 30), (None, 8), ("scissors", 2), (None, 8), ("hook", 20)], 0),
        ([("hook", 30), ("clipper", 30)], 1),
        ([("hook", 30), (None, 8), ("unknown", 30), (None, 8), ("hook", 20)], 0),
        ([(None, 30)], 0),
    ],
)
def test_a_change_needs_a_pause_or_time_in_view(params, spells, changes, fps):
    tools = np.repeat([tool for tool, _ in spells], [25 * seconds for _, seconds in spells])
    t = np.arange(len(tools)) / 25
    grasper = box_table(t, ("grasper", 1, 100 + 0 * t, 100 + 0 * t))
    table = thin(pd.concat([grasper, grasper.assign(tool=tools).dropna(subset="tool")]), fps)
    assert tool_changes(table, ["grasper"], 1 / fps, params.read("motion.tool_changes", ToolChangeParams)) == changes
