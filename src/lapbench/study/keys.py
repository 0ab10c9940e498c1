"""Notices a top-level key of params.yaml that nothing reads, such as a misspelt section."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from lapbench.core.errors import UserError, suggest
from lapbench.core.params import Params, load_yaml
from lapbench.study import paths

# Commands read these, and no stage need declare them.
READ_BY_COMMANDS = ("format", "run", "review")


def _keys_in_graph(graph: Path) -> set[str]:
    """What the stages declare or interpolate. A stage of the user's own may have settings of its own."""
    if not graph.is_file():
        return set()
    stages = load_yaml(graph).get("stages", {})
    keys = set(re.findall(r"\$\{\s*([\w-]+)", json.dumps(stages, default=str)))
    for stage in stages.values():
        for entry in stage.get("do", stage).get("params", []):
            names = (entry.get(paths.PARAMS.name) or []) if isinstance(entry, dict) else [entry]
            keys |= {name.split(".")[0] for name in names}
    return keys


def unknown_keys(params: Params, sections: Collection[str]) -> list[str]:
    """A message for each key that is none of the `sections`, and that the study's dvc.yaml does not use."""
    known = {*sections, *_keys_in_graph(params.path.with_name(paths.GRAPH.name))}
    unknown = [str(key) for key in params.values if key not in known]
    return [f"{params.path}: unknown key {key} ({suggest(key, sections)})" for key in unknown]


def refuse_unknown_keys(root: Path) -> None:
    """For `dvc repro`, which would otherwise run as if the key were not there."""
    params = Params.load(root / paths.PARAMS)
    if unknown_keys(params, READ_BY_COMMANDS):
        from lapbench.study.check import SECTIONS  # This takes a second, so it waits until a key is in doubt.

        messages = unknown_keys(params, SECTIONS)
        if messages:
            raise UserError("\n".join(messages))
