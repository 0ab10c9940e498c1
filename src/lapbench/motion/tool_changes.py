"""How often the working tool was changed for another kind.

A detector misnames a tool for seconds on end, and each such spell would count as two changes. So the count is that of
the series of tools that best explains the boxes when every change has a price.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from lapbench.core.params import Section
from lapbench.data.boxes import UNKNOWN_TOOL, present


class ToolChangeParams(Section):
    swap_s: NonNegativeFloat
    price_s: NonNegativeFloat
    sudden_price_s: NonNegativeFloat


def _spells(working: pd.DataFrame, step_s: float, swap_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Cuts the time into spells with one set of tools in view.

    Returns the (spells, tools) seconds in view, and for each spell whether a tool could have been swapped before it.
    """
    frame, times_s = pd.factorize(working["time_s"], sort=True)
    tool, names = pd.factorize(working["tool"], sort=True)
    in_view = np.zeros((len(times_s), len(names)), int)
    in_view[frame, tool] = 1
    follows_pause = np.diff(times_s, prepend=-np.inf) - step_s > swap_s - 1e-6
    starts = np.flatnonzero(follows_pause | np.diff(in_view, axis=0, prepend=0).any(1))
    return np.add.reduceat(in_view, starts) * step_s, follows_pause[starts]


def tool_changes(tracks: pd.DataFrame, holding_tools: Sequence[str], step_s: float, params: ToolChangeParams) -> int:
    """The changes in one case's box table, whose frames are `step_s` apart.

    A working tool is any named one that is not among `holding_tools`. Taking one out and putting another in leaves the
    view without one for a while, so a change with no such pause has a higher price.
    """
    boxes = present(tracks)
    working = boxes[~boxes["tool"].isin([*holding_tools, UNKNOWN_TOOL])]
    if working.empty:
        return 0
    seconds, follows_pause = _spells(working, step_s, params.swap_s)
    prices = np.where(follows_pause, params.price_s, params.sudden_price_s)
    # For each tool, the best series that ends with it: the seconds that it explains less its prices, and its changes.
    explained_s = np.zeros(seconds.shape[1])
    changes = np.zeros(seconds.shape[1], int)
    for in_view_s, price_s in zip(seconds, prices, strict=True):
        leader = explained_s.argmax()
        after_change_s = explained_s[leader] - price_s
        changes = np.where(after_change_s > explained_s, changes[leader] + 1, changes)
        explained_s = np.maximum(explained_s, after_change_s) + in_view_s
    return int(changes[explained_s.argmax()])
