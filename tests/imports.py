"""The project's files that a module can run, found by reading its imports."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]


def file_of(module):
    base = ROOT / ("src" if module.startswith("lapbench") else "") / module.replace(".", "/")
    return next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)


def imported(node):
    """Module names, imports inside functions included, those only for type checkers not."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def holds_code(path):
    return len(ast.parse(path.read_text()).body) > 1


def closure(module):
    found, waiting = set(), [module]
    while waiting:
        parts = waiting.pop().split(".")
        if parts[0] in ("lapbench", "stages"):
            for path in filter(None, (file_of(".".join(parts[:end])) for end in range(1, len(parts) + 1))):
                if path not in found:
                    found.add(path)
                    waiting += imported(ast.parse(path.read_text()))
    return {path for path in found if holds_code(path)}
