"""Fingerprints of the code that each stage runs, so that DVC reruns a stage only when that code changes.

A fingerprint covers the modules that the stage's script imports, directly or not, and the versions of the libraries
that those modules import. Comments, docstrings and layout play no part. Only `import` statements are followed.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path

from pydantic import BaseModel

from lapbench.core.errors import UserError
from lapbench.core.files import digest, digest_files

OWN_PACKAGES = {"lapbench": "src", "stages": "."}
# The files in a package's folder of this name count as code of its modules.
TEMPLATES = "templates"


class Fingerprint(BaseModel):
    """What one stage runs."""

    code: str
    libraries: dict[str, str | None]
    """The installed version of each library that the code imports."""

    def changed_libraries(self) -> list[str]:
        """The libraries whose installed version is no longer the recorded one."""
        return [name for name, recorded in self.libraries.items() if installed_version(name) != recorded]


def installed_version(library: str) -> str | None:
    """None for a library that is not installed."""
    try:
        return version(library)
    except PackageNotFoundError:
        return None


def _imports(node: ast.AST, package: str) -> Iterator[str]:
    """Dotted names, with those inside functions, and without those that only a type checker imports."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = [package.rsplit(".", node.level - 1)[0]] if node.level else []
        yield from (".".join(filter(None, [*parent, node.module, alias.name])) for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from _imports(child, package)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        is_text = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return None if is_text else node


class SourceTree:
    """The `src` and `stages` folders of a study or a checkout."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._parsed: dict[Path, tuple[str, list[str]]] = {}

    def _file_of(self, parts: list[str]) -> Path | None:
        base = Path(OWN_PACKAGES[parts[0]], *parts)
        candidates = (base.with_suffix(".py"), base / "__init__.py")
        return next((path for path in candidates if (self._root / path).is_file()), None)

    def _parse(self, module: Path) -> tuple[str, list[str]]:
        """The hash of a module's statements, and the names that it imports."""
        if module not in self._parsed:
            try:
                tree = ast.parse((self._root / module).read_bytes())
            except SyntaxError as error:
                raise UserError(f"{module}, line {error.lineno}: {error.msg}") from None
            package = ".".join(module.parent.parts).removeprefix("src.")
            self._parsed[module] = digest(ast.dump(_WithoutDocstrings().visit(tree))), list(_imports(tree, package))
        return self._parsed[module]

    @cached_property
    def _libraries_by_package(self) -> dict[str, list[str]]:
        return dict(packages_distributions())

    def modules(self, name: str) -> set[Path]:
        """The files, relative to the root, that importing the module `name` can run."""
        found: set[Path] = set()
        waiting = [name]
        while waiting:
            parts = waiting.pop().split(".")
            if parts[0] not in OWN_PACKAGES:
                continue
            for length in range(1, len(parts) + 1):
                module = self._file_of(parts[:length])
                if module is not None and module not in found:
                    found.add(module)
                    waiting += self._parse(module)[1]
        return found

    def _templates(self, modules: Iterable[Path]) -> list[Path]:
        folders = {self._root / module.parent / TEMPLATES for module in modules}
        return sorted(file for folder in folders for file in folder.rglob("[!.]*") if file.is_file())

    def fingerprint(self, name: str) -> Fingerprint:
        """Of the module `name`, such as `stages.detect`."""
        modules = sorted(self.modules(name))
        statements = [(module.as_posix(), self._parse(module)[0]) for module in modules]
        packages = {imported.split(".")[0] for module in modules for imported in self._parse(module)[1]}
        libraries = {
            library
            for package in packages - set(OWN_PACKAGES)
            for library in self._libraries_by_package.get(package, [])
        }
        return Fingerprint(
            code=digest(statements, digest_files(self._templates(modules))),
            libraries={library: installed_version(library) for library in sorted(libraries)},
        )
