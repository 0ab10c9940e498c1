"""Edits params.yaml and dvc.yaml, keeping their comments and layout."""

import json
from copy import deepcopy
from fnmatch import fnmatch
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from lapbench.core.files import read_text

# The keys of these mappings are the user's choice, so one that is absent is not lacking.
OPEN_MAPPINGS = ("grades", "sca_blocks", "plugin", "download", "data.sources", "tuning.*", "*.counts", "*_by_tool")
# Here the user may add entries, which have the settings of the built-in ones.
FAMILIES = ("detector", "baseline")


def _yaml() -> YAML:
    yaml = YAML()
    yaml.width = 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.preserve_quotes = True
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


def parse(text: str) -> Any:
    """The values, which carry their comments."""
    return _yaml().load(text)


def dump(values: Any) -> str:
    """The text of values that `parse` gave."""
    text = StringIO()
    _yaml().dump(values, text)
    return text.getvalue()


def _styled(value: Any) -> Any:
    """A mapping of mappings as a block, and any other container on one line."""
    if isinstance(value, dict) and any(isinstance(each, dict) for each in value.values()):
        return CommentedMap({key: _styled(each) for key, each in value.items()})
    return YAML().load(json.dumps(value)) if isinstance(value, dict | list) else value


def _is_block(value: Any) -> bool:
    return bool(hasattr(value, "fa") and value and not value.fa.flow_style())


def overlay(values: Any, changes: dict[str, Any]) -> None:
    """Lays nested `changes` over parsed `values`."""
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(values.get(key), dict) and (values[key] or not value):
            overlay(values[key], value)
            continue
        new = _styled(value)
        if _is_block(values.get(key)) or _is_block(new):
            values.ca.items.pop(key, None)  # The comment of a block fits no other value, nor another's a block.
        values[key] = new


def change_params(source: Path, layers: list[dict[str, Any]]) -> str:
    """The text of `source` with the layers laid over it."""
    values = parse(read_text(source))
    for layer in layers:
        overlay(values, layer)
    return dump(values)


def _holder(values: Any, name: str) -> Any:
    for key in name.split(".")[:-1]:
        values = values.get(key) or {}
    return values


def holds(values: Any, name: str) -> bool:
    """Whether there is a setting with this dotted name."""
    return name.rpartition(".")[2] in _holder(values, name)


def remove(values: Any, name: str) -> None:
    """Removes the setting with this dotted name."""
    del _holder(values, name)[name.rpartition(".")[2]]


def _insert(values: Any, key: str, defaults: Any) -> None:
    """Never last, since the last key carries the blank line and the heading of the next section."""
    keys = list(defaults)
    earlier = [list(values).index(each) for each in keys[: keys.index(key)] if each in values]
    position = min(max(earlier, default=-1) + 1, max(len(values) - 1, 0))
    values.insert(position, key, deepcopy(defaults[key]))
    comment = defaults.ca.items.get(key, [None] * 3)[2]
    if comment and comment.value.startswith("#") and not values.fa.flow_style() and not isinstance(values[key], dict):
        values.yaml_add_eol_comment(comment.value.splitlines()[0], key, comment.column)


def fill_in(values: Any, defaults: Any, prefix: str = "") -> list[str]:
    """Adds to parsed `values` the settings that they lack, at any depth. Returns the dotted names of those."""
    added = []
    for key in defaults:
        if key not in values:
            _insert(values, key, defaults)
            added.append(f"{prefix}{key}")
    for key, value in values.items():
        name = f"{prefix}{key}"
        if not isinstance(value, dict) or any(fnmatch(name, pattern) for pattern in OPEN_MAPPINGS):
            continue
        default = defaults.get(key)
        if default is None and prefix.removesuffix(".") in FAMILIES:
            default = next((each for each in defaults.values() if set(value) <= set(each)), None)
        if isinstance(default, dict):
            added += fill_in(value, default, f"{name}.")
    return added
