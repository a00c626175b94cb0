"""Assemble the report and the LaTeX section from the records of the analyses."""

import re
from pathlib import Path
from typing import Any

import jinja2

from smoothbench.reporting import catalog, digits, latex, records
from smoothbench.reporting.metrics import even_parts
from smoothbench.reporting.records import Record
from smoothbench.reporting.study import Study
from smoothbench.reporting.tables import Bold, Table, at_point, grouped


class Verbatim(str):
    """Text that enters a LaTeX template as it is. All else is escaped."""


def assemble(root: Path, folder: Path) -> list[str]:
    """Write the documents, whether or not every analysis ran. Returns the errors of the rest."""
    study = Study(root, folder)
    wanted = {
        folder / a.record for a in catalog.analyses(root, study.config.skip_analyses).values()
    }
    stored = {path: catalog.read_record(path) for path in folder.glob("analyses/**/*.json")}
    found = [Record(**stored[path]) for path in sorted(wanted) if stored.get(path)]
    current = {file for record in found for file in record.files}
    for path in stored.keys() - wanted:  # of analyses since removed or skipped
        if "files" in stored[path]:
            records.remove(
                folder, {k: v for k, v in stored[path]["files"].items() if k not in current}
            )
            path.unlink()
    found.sort(key=lambda record: 1000 if record.order is None else record.order)

    def printed(value: Any) -> str:
        return value if isinstance(value, Verbatim) else latex.escape(str(value))

    plain = _templates(root)
    plain.globals |= {"study": study, "config": study.config, "analyses": found}
    parts = re.split(r"(?m)^(\w[\w ]*) :: ", plain.get_template("design.j2").render())
    plain.globals["design"] = list(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
    html = plain.overlay(autoescape=True)
    tex = plain.overlay("<%", "%>", "<<", ">>", "<#", "#>", finalize=printed)
    for name, environment in [("section.tex", tex), ("preview.tex", tex), ("report.html", html)]:
        records.write(folder / name, environment.get_template(f"{name}.j2").render().encode())
    for name in ("supplement.tex", "references.bib"):
        records.write(folder / name, b"")
    return [record.error for record in found if record.error]


def table_html(root: Path, table: Table) -> str:
    return (
        _templates(root).overlay(autoescape=True).get_template("table.html.j2").render(table=table)
    )


def _templates(root: Path) -> jinja2.Environment:
    plain = jinja2.Environment(
        loader=jinja2.FileSystemLoader(root / "analysis" / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        cache_size=0,
    )
    plain.globals |= {"grouped": grouped, "at_point": at_point}
    plain.globals["even_parts"] = even_parts
    plain.filters |= {"listed": digits.listed, "counted": digits.counted, "plain": "{:g}".format}
    plain.filters |= {"verbatim": Verbatim, "label": lambda name: Verbatim(latex.label(name))}
    plain.tests["bold"] = lambda cell: isinstance(cell, Bold)
    return plain
