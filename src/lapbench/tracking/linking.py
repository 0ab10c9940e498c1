"""Runs any tracker over a box table."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.params import RunParams, Section
from lapbench.core.progress import say
from lapbench.data.boxes import IDENTITIES, looked_at, with_empty_frames
from lapbench.tracking import protocol
from lapbench.tracking.direction import Directions
from lapbench.tracking.online import link_online
from lapbench.tracking.ports import link_by_port
from lapbench.tracking.protocol import Method
from lapbench.tracking.rules import left_to_right
from lapbench.tracking.stock import stock_method
from lapbench.video.recordings import Recording


def make_method(name: str, params: Section, run: RunParams) -> Method:
    match params:
        case protocol.PortParams():
            return Method(name, "optional", partial(link_by_port, params), takes_directions=True)
        case protocol.RuleParams(high_score=least):
            return Method(name, "unused", lambda table, _: left_to_right(table, getattr(params, "counts", {}), least))
        case protocol.UniTrackParams() as own:
            from lapbench.nets.hardware import set_up
            from lapbench.tracking.appearance import Appearance
            from lapbench.tracking.unitrack import UniTrack

            appearance = Appearance(own.weights, own.side, set_up(run))
            start = partial(link_online, lambda buffer, _: UniTrack(own, appearance, buffer), own.buffer_s)
            return Method(name, "required", start)
    assert isinstance(params, protocol.ByteTrackParams | protocol.BoxmotParams)
    return stock_method(name, params, run)


def link(table: pd.DataFrame, method: Method, recordings: Mapping[str, Recording | Directions]) -> pd.DataFrame:
    """Adds identities, from 1 in each case. Boxes keep the detector's coordinates; those left unlinked are dropped."""
    if method.pixels == "unused":
        recordings = {}
    elif not recordings:
        if method.pixels == "required":
            raise UserError(f"{method.name} needs the pixels; give --video")
        say(f"The tracker {method.name} has no pixels (--video), so it goes by the boxes alone.")
    cases = []
    for case, rows in table.drop(columns=list(IDENTITIES.values()), errors="ignore").groupby("case"):
        frames = looked_at(rows)
        usable = with_empty_frames(rows.query("x2 > x1 and y2 > y1"), frames)
        linked = method.link_case(usable, recordings.get(case))
        cases.append(
            with_empty_frames(linked.astype({name: "Int64" for name in IDENTITIES.values() if name in linked}), frames)
        )
    return pd.concat(cases, ignore_index=True) if cases else table.assign(track=pd.array([], "Int64"))
