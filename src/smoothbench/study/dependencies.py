"""What a plugin's results depend on, found by reading its source and never by importing it."""

import ast
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from smoothbench.study import PACKAGE, StudyError, plugins
from smoothbench.study.store import file_hash

_R_PACKAGE = re.compile(
    r"""\b(?:library|require|requireNamespace|loadNamespace)\(\s*["']?([\w.]+)|([\w.]+)::"""
)
_R_VERSIONS = """
installed <- installed.packages()
used <- commandArgs(TRUE)
used <- c("base", used, unlist(tools::package_dependencies(used, installed, recursive = TRUE)))
for (name in intersect(used, rownames(installed))) cat(name, installed[name, "Version"], "\\n")
"""


@dataclass
class Dependencies:
    """Source files with their hashes, and installed packages with their versions."""

    files: dict[Path, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)


class Scanner:
    """Follows imports through the study, smoothbench and any package under development."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.of = cache(self._closure)
        self._direct = cache(self._scan)
        self._tree = cache(self._parse)
        self._top_level = cache(self._find_top_level)

    def code(self, found: Dependencies) -> dict[str, str]:
        """The hashes under names that stay the same when the study or smoothbench moves."""
        return dict(sorted((self._name(path), sha) for path, sha in found.files.items()))

    def description(self, path: Path) -> str:
        """The first paragraph of a plugin's docstring, or of the comment that opens an R file."""
        if path.suffix == ".py":
            text = ast.get_docstring(self._tree(path)) or ""
        else:
            opening = re.match(r"(#.*\n)*", _text(path))
            text = re.sub(r"(?m)^#+'? *", "", opening[0] if opening else "")
        return " ".join(text.split("\n\n")[0].split())

    def _name(self, path: Path) -> str:
        if path.is_relative_to(PACKAGE):
            return str(path.relative_to(PACKAGE.parent))
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _closure(self, *starts: Path) -> Dependencies:
        found, queue, imported, r_packages = Dependencies(), list(starts), set[str](), set[str]()
        while queue:
            path = queue.pop()
            if path not in found.files:
                found.files[path] = file_hash(path)
                files, names = self._direct(path)
                queue += files
                (imported if path.suffix == ".py" else r_packages).update(names)
        for name in imported:
            found.packages |= versions(name)
        if any(start.suffix.lower() == ".r" for start in starts):
            found.packages |= _r_versions(frozenset(r_packages))
        return found

    def _parse(self, path: Path) -> ast.Module:
        try:
            return ast.parse(path.read_bytes(), path)
        except (SyntaxError, ValueError) as error:
            problem = plugins.describe(error, self.root)
            raise StudyError(f"{self._name(path)} cannot be imported: {problem}") from None

    def _scan(self, path: Path) -> tuple[list[Path], set[str]]:
        """The files that `path` uses directly, and the top-level names that it imports."""
        if path.suffix.lower() == ".r":
            strings = re.findall(r"""["']([^"'\n]+)["']""", _text(path))
            names = {"".join(match) for match in _R_PACKAGE.findall(_text(path))}
            return list(self._named_files(path, strings)), names
        if path.suffix != ".py":
            return [], set()
        nodes = list(_running_nodes(self._tree(path)))
        strings = [n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str]
        attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        if any(isinstance(node, ast.Name) and node.id == "getattr" for node in nodes):
            attributes.add("*")
        files, names = list(self._named_files(path, strings)), set()
        for module, level, wanted in _imports(nodes, attributes):
            parts = module.split(".") if module else []
            if level:
                files += self._within([str(path.parents[level - 1])], parts, wanted)
            elif parts and parts[0] not in sys.stdlib_module_names:
                names.add(parts[0])
                files += self._source_files(parts, wanted)
        return files, names - {"smoothbench"}

    def _named_files(self, path: Path, strings: list[str]) -> Iterator[Path]:
        """Files of the study that a plugin names in a string: data, or R code to source."""
        folders = [self.root / name for name in ("methods", "functions", "data")]
        if path.parent.is_relative_to(PACKAGE):
            return
        for text in filter(re.compile(r"[\w ./-]{1,200}\.\w{1,10}").fullmatch, strings):
            for base in (path.parent, self.root, *folders):
                file = Path(os.path.normpath(base / text))
                if any(map(file.is_relative_to, folders)) and file.is_file():
                    yield file

    def _find_top_level(self, name: str) -> ModuleSpec | None:
        """Where `name` lives, unless it is an installed package, which its version stands for."""
        own = PathFinder.find_spec(name, [str(self.root)])
        if own and name in ("methods", "functions", "analysis"):
            return own
        try:
            spec = find_spec(name) or own
        except ValueError:  # imported already, and without a spec
            return None
        places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
        installed = any(re.search(r"/(site|dist)-packages/", place) for place in places)
        return None if installed and name != "smoothbench" else spec

    def _source_files(self, parts: list[str], wanted: set[str]) -> Iterator[Path]:
        spec = self._top_level(parts[0])
        if spec and spec.submodule_search_locations:
            yield from self._within(list(spec.submodule_search_locations), parts[1:], wanted)
        elif spec and spec.has_location:
            yield Path(str(spec.origin))

    def _within(self, folders: list[str], parts: list[str], wanted: set[str]) -> Iterator[Path]:
        """The files that run on `from <package in folders>.<parts> import <wanted>`."""
        for folder in map(Path, folders):
            if (init := folder / "__init__.py").is_file():
                yield init
                if not parts:
                    yield from self._lazy_exports(init, wanted)
            for name in parts[:1] or wanted - {"*"}:
                if (folder / name).is_dir():
                    yield from self._within([str(folder / name)], parts[1:], wanted)
                yield from folder.glob(f"{name}.py")
                yield from folder.glob(f"{name}.*so")  # a compiled extension

    def _lazy_exports(self, init: Path, wanted: set[str]) -> Iterator[Path]:
        """A package that loads its names on first use declares them under TYPE_CHECKING."""
        for block in filter(_is_type_checking, self._tree(init).body):
            for module, level, names in _imports(list(ast.walk(block)), set()):
                if "*" in wanted or names & wanted:
                    parts = module.split(".")
                    if level:
                        yield from self._within([str(init.parents[level - 1])], parts, set())
                    else:
                        yield from self._source_files(parts, set())


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def _is_type_checking(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in (
        "TYPE_CHECKING",
        "typing.TYPE_CHECKING",
    )


def _running_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    stack = [tree]
    while stack:
        yield (node := stack.pop())
        skip_body = isinstance(node, ast.If) and _is_type_checking(node)
        stack += getattr(node, "orelse", ()) if skip_body else ast.iter_child_nodes(node)


def _imports(nodes: list[ast.AST], attributes: set[str]) -> Iterator[tuple[str, int, set[str]]]:
    """(module, relative level, names taken from it) for each import, those in functions too."""
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    yield alias.name, 0, attributes
                    if not alias.asname:
                        yield alias.name.partition(".")[0], 0, attributes
            case ast.ImportFrom(module=module, names=aliases, level=level):
                yield module or "", level, {alias.name for alias in aliases}
            case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name.lstrip("."), len(name) - len(name.lstrip(".")), attributes


@cache
def versions(module: str) -> dict[str, str]:
    """The versions of the distributions that provide `module`, and of all that they require."""
    found: dict[str, str] = {}
    queue = list(_providers().get(module, ()))
    while queue:
        name = re.sub(r"[-_.]+", "-", queue.pop()).lower()
        if name not in found and (installed := _distribution(name)):
            found[name] = installed[0]
            queue += installed[1]
    return found


_providers = cache(importlib.metadata.packages_distributions)


@cache
def _distribution(name: str) -> tuple[str, list[str]] | None:
    try:
        metadata = importlib.metadata.metadata(name)
    except importlib.metadata.PackageNotFoundError:
        return None
    lines = [line for line in metadata.get_all("Requires-Dist", ()) if "extra ==" not in line]
    needed = [r.name for r in map(Requirement, lines) if not r.marker or r.marker.evaluate()]
    return metadata["Version"], needed


@cache
def _r_versions(packages: frozenset[str]) -> dict[str, str]:
    if not shutil.which("Rscript"):
        raise StudyError("a method of this study is in R, but Rscript is not on the PATH")
    command = ["Rscript", "-", *packages]
    answer = subprocess.run(command, input=_R_VERSIONS, capture_output=True, text=True)
    if answer.returncode:
        raise StudyError(f"Rscript fails: {' '.join(answer.stderr.split())}")
    lines = re.findall(r"(?m)^([\w.]+) (\d[\d.-]*) $", answer.stdout)
    return {f"R {name}": version for name, version in lines}
