"""Assemble the report, the LaTeX section and its supplement from the records of the analyses."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from smoothbench.reporting import catalog, latex, records, text, typeset
from smoothbench.reporting.records import Item, Record
from smoothbench.reporting.study import Study

LAST_LISTED = 70  # the ORDER that the last name in analysis/contents.yaml stands for


@dataclass
class Placed:
    """A table or figure with its number, such as "Table 2" or "Figure S1"."""

    item: Item
    number: str = ""

    @property
    def label(self) -> str:
        return f"{self.item.kind[:3]}:{latex.label(self.item.stem)}"

    @property
    def paragraphs(self) -> list[str]:
        """Its findings. If they do not point to it, the first sentence of its caption does."""
        findings = self.item.findings
        if not self.number or any(text.HERE in finding for finding in findings):
            return findings
        subject = self.item.caption.split(". ")[0].rstrip(".")
        subject = re.sub(r"^(A|[A-Z][a-z]+)\b", lambda word: word[0].lower(), subject)
        verb = "gives" if self.item.kind == "tables" else "shows"
        return [" ".join([f"{text.HERE} {verb} {subject}.", *findings])]


def assemble(root: Path, folder: Path) -> list[str]:
    """Write the documents, whether or not every analysis ran. Returns the errors of the rest."""
    study = Study(root, folder)
    found = _records(study)
    errors = [record.error for record in found if record.error]
    contents = yaml.safe_load((root / "analysis" / "contents.yaml").read_bytes())
    listed: list[str] = contents["section"] + contents["supplement"]
    items = _in_order(found, listed)
    usual = [name.replace("/mse", f"/{study.measure}") for name in contents["section"]]
    wanted = usual if study.config.section is None else study.config.section
    chosen = {i.name: i for name in wanted for i in items if name in (i.name, i.stem)}
    section = _numbered(list(chosen.values()), "")
    supplement = _numbered([item for item in items if item.name not in chosen], "S")

    context = {"study": study, "config": study.config, "errors": errors, "HERE": text.HERE}
    context |= {"section": section, "supplement": supplement, "listed": listed}
    tex = typeset.environment(root, latex=True)
    context |= {"describe": typeset.Descriptions(study), "added": _additions(study)}
    design = re.sub(r"\n{3,}", "\n\n", tex.get_template("design.tex.j2").render(context)).strip()
    cited = typeset.bibliography(root, design)
    context |= {"design": typeset.Verbatim(design), "references": typeset.references(cited)}
    names = ("section.tex", "supplement.tex", "preview.tex")
    files = {name: tex.get_template(f"{name}.j2").render(context) for name in names}
    files["references.bib"] = typeset.to_bibtex(cited)
    report = typeset.environment(root, latex=False).get_template("report.html.j2")
    files["report.html"] = report.render(context, design=typeset.to_html(design, cited))
    for name, content in files.items():
        records.write(folder / name, content.encode())
    return errors


def _additions(study: Study) -> dict[str, Any]:
    """The methods and functions that only the fairness exhibits have, and their replicates."""
    grids = [exhibit.grid for exhibit in study.fairness]
    added: dict[str, Any] = {"replicates": min((grid.replicates for grid in grids), default=0)}
    for kind in ("methods", "functions"):
        entries = {entry.name: entry for grid in grids for entry in getattr(grid, kind)}
        own = {entry.name for entry in getattr(study.config, kind)}
        added[kind] = [entry for name, entry in entries.items() if name not in own]
    return added


def _records(study: Study) -> list[Record]:
    """The records of the study's analyses. Those since removed or skipped lose their files."""
    analyses = catalog.analyses(study.root, study.config.skip_analyses).values()
    wanted = [study.folder / analysis.record for analysis in analyses]
    paths = study.folder.glob(f"{catalog.RECORDS}/**/*.json")
    stored = {path: record for path in paths if "files" in (record := catalog.read_record(path))}
    found = [Record(**stored[path]) for path in wanted if path in stored]
    current = {file for record in found for file in record.files}
    for path in stored.keys() - wanted:
        files = stored[path]["files"]
        records.remove(study.folder, {name: files[name] for name in files.keys() - current})
        path.unlink()
    return found


def _in_order(found: list[Record], listed: list[str]) -> list[Item]:
    def place(record: Record) -> float:
        ranks = [listed.index(item.name) for item in record.items if item.name in listed]
        usual = 10 + (LAST_LISTED - 10) * min(ranks) / len(listed) if ranks else 1000
        return usual if record.order is None else record.order

    return [item for record in sorted(found, key=place) for item in record.items]


def _numbered(items: list[Item], prefix: str) -> list[Placed]:
    placed = [Placed(item) for item in items]
    for kind, word in [("tables", "Table"), ("figures", "Figure")]:
        for count, one in enumerate((one for one in placed if one.item.kind == kind), 1):
            one.number = f"{word}{text.NO_BREAK}{prefix}{count}"
    return placed
