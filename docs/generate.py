"""Writes the two reference pages from their sources: the docstrings, params.yaml and dvc.yaml.

make docs
"""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from lapbench import api
from lapbench.core.params import load_yaml

DOCS = Path(__file__).resolve().parent
LINE_LENGTH = 80
# A comment begins at a `#` that starts the line or follows a space.
COMMENT = re.compile(r"(?:^|\s)#\s?(.*)")


def _signature(name: str, function: Any) -> str:
    """As the source spells it, with no quotes around its types."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    arguments = definition.args
    for argument in (*arguments.args, *arguments.kwonlyargs):
        if isinstance(argument.annotation, ast.Constant):
            argument.annotation = ast.Name(str(argument.annotation.value))
    returns = ast.unparse(definition.returns).strip("'") if definition.returns else "None"
    listed = ast.unparse(arguments).replace("=", " = ")
    if len(name) + len(listed) + len(returns) > LINE_LENGTH:
        listed = "\n    " + re.sub(r", (?=\*|\w+:)", ",\n    ", listed) + ",\n"
    return f"lapbench.{name}({listed}) -> {returns}"


def python_reference() -> str:
    """Every public function of `lapbench`, with its signature and docstring."""
    parts = [
        "# Python reference",
        "`make docs` writes this page from the docstrings. `File` is a path, as text or as a `Path`. Bad input raises\n"
        "`lapbench.UserError`. [Commands](commands.md) says more about each job, and [Formats](formats.md) about the\n"
        "tables.",
    ]
    for name in sorted(api.__all__):
        member = getattr(api, name)
        parts.append(f"## `{name}`")
        if inspect.isfunction(member):
            parts.append(f"```python\n{_signature(name, member)}\n```")
        parts.append(inspect.getdoc(member) or "")
    return "\n\n".join(parts) + "\n"


def _comment_at(lines: list[str], number: int) -> str:
    """The comment of the key on this line: indented lines just above it, the line's end, and lines that go on."""
    key_indent = len(lines[number]) - len(lines[number].lstrip())
    first = number
    while first > 0 and lines[first - 1].startswith(" " * key_indent + "#"):
        first -= 1
    last = number
    while last + 1 < len(lines) and re.match(rf" {{{key_indent + 8},}}#", lines[last + 1]):
        last += 1
    comments = (COMMENT.search(line) for line in lines[first : last + 1])
    return " ".join(comment[1].strip() for comment in comments if comment)


def _is_block(value: Any) -> bool:
    return isinstance(value, CommentedMap) and bool(value) and not value.fa.flow_style()


def _row(key: str, value: Any, comment: str) -> str:
    default = "" if _is_block(value) else "`" + json.dumps(value, ensure_ascii=False).replace('"', "") + "`"
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{key}`", default, comment)) + " |"


def _rows(values: CommentedMap, prefix: str, lines: list[str]) -> Iterator[str]:
    for key, value in values.items():
        comment = _comment_at(lines, values.lc.key(key)[0])
        if comment or not _is_block(value):
            yield _row(f"{prefix}{key}", value, comment)
        if _is_block(value):
            yield from _rows(value, f"{prefix}{key}.", lines)


def params_reference(text: str) -> str:
    """Every key of a params.yaml, with its default and its comment."""
    values = YAML().load(text)
    lines = text.splitlines()
    header = "| Key | Default | Meaning |\n|---|---|---|"
    single = [
        _row(key, value, _comment_at(lines, values.lc.key(key)[0]))
        for key, value in values.items()
        if not _is_block(value)
    ]
    parts = [
        "# Params reference",
        "`make docs` writes this page from `params.yaml`. The defaults are those of the simulated study; presets for\n"
        "real footage change some. A key that ends in `_s` is in seconds. [The last table](#stages) says which stage\n"
        "reads which keys.",
        "## Top level",
        "\n".join([header, *single]),
    ]
    for key, section in values.items():
        if _is_block(section):
            parts.append(f"## `{key}`")
            parts.append(_comment_at(lines, values.lc.key(key)[0]))
            parts.append("\n".join([header, *_rows(section, f"{key}.", lines)]))
    return "\n\n".join(filter(None, parts)) + "\n"


def stages_reference(root: Path) -> str:
    """Every stage of dvc.yaml, with the first line of its script's docstring and the params that it may read."""
    lines = ["## Stages", "", "| Stage | Does | Params |", "|---|---|---|"]
    for name, entry in load_yaml(root / "dvc.yaml")["stages"].items():
        docstring = ast.get_docstring(ast.parse((root / "stages" / f"{name}.py").read_bytes())) or ""
        keys = (re.sub(r"\$\{.*?\}", "NAME", key) for key in entry.get("do", entry).get("params", []))
        summary = docstring.partition("\n")[0]
        lines.append(f"| `{name}` | {summary} | {', '.join(f'`{key}`' for key in keys)} |")
    return "\n".join(lines) + "\n"


def pages() -> dict[Path, str]:
    """The text that each generated page should have."""
    params = (DOCS.parent / "params.yaml").read_text(encoding="utf-8")
    return {
        DOCS / "reference-python.md": python_reference(),
        DOCS / "reference-params.md": params_reference(params) + "\n" + stages_reference(DOCS.parent),
    }


if __name__ == "__main__":
    for path, page in pages().items():
        path.write_text(page, encoding="utf-8")
