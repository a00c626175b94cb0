"""The files in analysis/, what each would write, and what it last wrote.

Nothing here runs an analysis or imports more than the standard library, so the Snakefile can ask.
"""

import ast
import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

DOCUMENTS = ("report.html", "section.tex", "supplement.tex", "preview.tex", "references.bib")
SUFFIXES = {"tables": ("tex", "md", "csv"), "figures": ("pdf", "png", "csv")}
PLUGIN_FOLDERS = ("methods", "functions", "noises", "designs", "measures")
RECORDS = "analyses"  # the folder, among the results, that holds a record of each analysis


@dataclass(frozen=True)
class Analysis:
    """One file. `name` is its path under analysis/, as in `tables/mse`."""

    name: str
    path: Path

    @property
    def stem(self) -> str:
        return self.path.stem

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            return ast.parse(self.path.read_bytes())
        except (SyntaxError, ValueError):  # running the file will name the fault
            return ast.Module([], [])

    @property
    def caption(self) -> str:
        """The first paragraph of the docstring."""
        return " ".join((ast.get_docstring(self._tree) or self.stem).split("\n\n")[0].split())

    @property
    def title(self) -> str:
        for node in self._tree.body:
            match node:
                case ast.Assign([ast.Name("TITLE")], ast.Constant(str(title))):
                    return title
        return self.stem.replace("_", " ").capitalize()

    @cached_property
    def kinds(self) -> list[str]:
        """Of `tables` and `figures`, those for which the file defines or imports a function."""
        bound = set()
        for node in ast.walk(self._tree):
            match node:
                case ast.FunctionDef(name):
                    bound.add(name)
                case ast.alias(name, other):
                    bound.add(other or name)
                case ast.Assign([ast.Name(name)]) if node in self._tree.body:
                    bound.add(name)
        return [kind for kind in SUFFIXES if kind.removesuffix("s") in bound]

    @property
    def targets(self) -> list[str]:
        """What it writes in a results folder if it has something to show, further pages aside."""
        return [f"{kind}/{self.stem}.{suffix}" for kind in self.kinds for suffix in SUFFIXES[kind]]

    @property
    def record(self) -> str:
        """The one file that every run writes, and writes last."""
        return f"{RECORDS}/{self.name}.json"

    def written(self, folder: Path) -> list[str]:
        """The tables and figures that its last run wrote."""
        return list(read_record(folder / self.record).get("files", {}))

    def error(self, folder: Path) -> str:
        """Why its last run failed, if it did."""
        return str(read_record(folder / self.record).get("error", ""))

    def is_whole(self, folder: Path) -> bool:
        """Whether its last run succeeded, and all that it wrote is still there."""
        record = read_record(folder / self.record)
        return record.get("error") == "" and all((folder / f).exists() for f in record["files"])


def analyses(root: Path, skip: Collection[str] = ()) -> dict[str, Analysis]:
    """The analyses of a study by name, but for those whose name or stem is in `skip`.

    A file directly in analysis/ hides its namesakes in analysis/tables/ and analysis/figures/.
    """
    folder = root / "analysis"
    found: dict[str, Analysis] = {}
    for prefix in ("", "tables/", "figures/"):
        for path in sorted(folder.glob(f"{prefix}[!_.]*.py")):
            if path.stem not in found and not {path.stem, prefix + path.stem} & set(skip):
                found[prefix + path.stem] = Analysis(prefix + path.stem, path)
    return found


def owner(candidates: Mapping[str, Analysis], target: str) -> Analysis | None:
    """The analysis that would write `target`, such as `figures/bias-2.png`."""
    first_page = re.sub(r"^(figures/.*)-\d+(\.\w+)$", r"\1\2", target)
    owners = (a for file in (target, first_page) for a in candidates.values() if file in a.targets)
    return next(owners, None)


def sources(root: Path) -> list[Path]:
    """The files that the documents are made from, beside the records of the analyses."""
    patterns = ["analysis/templates/*", "analysis/**/*.yaml", "analysis/**/*.bib", "data/*.tex"]
    patterns += [
        f"{folder}/**/*.{suffix}" for folder in PLUGIN_FOLDERS for suffix in ("tex", "bib")
    ]
    return sorted({path for pattern in patterns for path in root.glob(pattern) if path.is_file()})


def read_record(path: Path) -> dict[str, Any]:
    """Empty if the record is missing or damaged, so that its analysis runs again."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
