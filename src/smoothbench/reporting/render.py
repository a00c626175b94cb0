"""Run one file of analysis/ on a results folder, and write what it gives."""

import traceback
from base64 import b64encode
from collections.abc import Iterator
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from smoothbench.reporting import catalog, documents, latex, records
from smoothbench.reporting.panels import Plot, finish
from smoothbench.reporting.records import Item, Page, Record
from smoothbench.reporting.study import Study
from smoothbench.reporting.tables import Table, to_csv, to_html, to_markdown
from smoothbench.reporting.text import sentence
from smoothbench.study import StudyError, plugins

# The engine forks for each analysis. What nearly all of them need is imported once, before that.
for _name in (
    "smoothbench.reporting.paired",
    "matplotlib.backends.backend_pdf",
    "fontTools.subset",
):
    import_module(_name)

PNG_DPI = 300
VERBS = ("findings", "table", "figure")


def render(root: Path, folder: Path) -> None:
    """Run every analysis and assemble the documents, in this process."""
    for name in catalog.analyses(root, Study(root, folder).config.skip_analyses):
        run_analysis(root, folder, name)
    if errors := documents.assemble(root, folder):
        raise StudyError("\n".join(errors))


def run_analysis(root: Path, folder: Path, name: str) -> str:
    """Write the table, the figure and the record of one analysis. Returns its error, if any.

    No file is replaced until all are made. If the analysis fails, its old files go, lest they
    pass for results of the present study.
    """
    analysis = catalog.analyses(root)[name]
    try:
        study = Study(root, folder)
        # From Matplotlib's defaults, so that no personal matplotlibrc or other file leaks in.
        with matplotlib.style.context(["default", study.journal.rc]):
            record, files = _run(study, root, analysis)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        reason = error if isinstance(error, StudyError) else plugins.describe(error, root)
        message = f"analysis/{name}.py failed: {reason}"
        record, files = Record(error=message), {}
    earlier = catalog.read_record(folder / analysis.record).get("files", {})
    record.files = {path: records.write(folder / path, content) for path, content in files.items()}
    records.remove(folder, {path: earlier[path] for path in earlier.keys() - files.keys()})
    records.write(folder / analysis.record, record.model_dump_json().encode())
    return record.error


def _run(study: Study, root: Path, analysis: catalog.Analysis) -> tuple[Record, dict[str, bytes]]:
    module = plugins.load(root, analysis.path)
    if not any(hasattr(module, verb) for verb in VERBS):
        raise ValueError(
            "it defines none of table(study), figure(study) and findings(study); "
            "if it is a helper, start its name with _"
        )
    findings = module.findings(study) if hasattr(module, "findings") else None
    findings = list(map(sentence, [findings] if isinstance(findings, str) else findings or []))
    files: dict[str, bytes] = {}
    items = []
    if hasattr(module, "table"):
        for table in _tables(module.table(study.showing(f"tables/{analysis.stem}")), study):
            table.name, table.caption = (
                table.name or analysis.stem,
                table.caption or analysis.caption,
            )
            items.append(_save_table(table, study, files, table.title or analysis.title))
    if hasattr(module, "figure"):
        shown = study.showing(name := f"figures/{analysis.stem}")
        item = Item(name=name, title=analysis.title)
        for number, plot in enumerate(_plots(module.figure(shown)), 1):
            page = analysis.stem if number == 1 else f"{analysis.stem}-{number}"
            item.pages.append(_save(plot, files, page, shown.view.width))
            item.caption = item.caption or plot.caption or analysis.caption
        items += [item] if item.pages else []
    if findings:
        items = items or [Item(name=f"findings/{analysis.stem}", title=analysis.title)]
        items[0].findings = findings
    return Record(order=getattr(module, "ORDER", None), items=items), files


def _tables(result: Any, study: Study) -> list[Table]:
    """A list of tables, each with a `name` of its own, makes a file of each."""
    if isinstance(result, pd.DataFrame | pd.Series):
        result = Table.from_frame(pd.DataFrame(result), study.label)
    tables = result if isinstance(result, list) else [result]
    if not all(isinstance(table, Table | None) for table in tables):
        raise TypeError(f"table(study) must return a data frame, not {type(result).__name__}")
    return [table for table in tables if table and table.rows]


def _save_table(table: Table, study: Study, files: dict[str, bytes], title: str) -> Item:
    name, journal = f"tables/{table.name}", study.journal
    asked = study.config.view(name).width
    width = asked or max(journal.widths_mm)
    environment = "table*" if journal.is_wide(width) else "table"
    tex = latex.to_latex(table, width, environment, fill=bool(asked))
    forms = {"tex": tex, "md": to_markdown(table), "csv": to_csv(table.data)}
    files |= {f"{name}.{suffix}": text.encode() for suffix, text in forms.items()}
    return Item(name=name, title=title, caption=table.caption, html=to_html(table))


def _plots(result: Any) -> Iterator[Plot]:
    """One page at a time, so that a long figure never sits in memory whole."""
    if isinstance(result, Plot):
        yield result
    elif isinstance(result, Figure):
        yield Plot.from_figure(result)
    elif isinstance(result, Iterator | list | tuple):
        for page in result:
            yield from _plots(page)
    elif result is not None:
        raise TypeError(f"figure(study) must return a Figure, not {type(result).__name__}")


def _save(plot: Plot, files: dict[str, bytes], name: str, width_mm: float | None) -> Page:
    figure, pdf, png, small = plot.figure, BytesIO(), BytesIO(), BytesIO()
    if width_mm:
        figure.set_figwidth(width_mm / 25.4)
    finish(figure)
    figure.savefig(pdf, format="pdf", dpi=600, metadata={"CreationDate": None})
    figure.set_dpi(PNG_DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")  # journals refuse transparency
    image.save(png, "png", dpi=(PNG_DPI, PNG_DPI), compress_level=2)
    image.reduce(2).save(small, "png", compress_level=3)
    forms = {"pdf": pdf.getvalue(), "png": png.getvalue(), "csv": to_csv(plot.data).encode()}
    files |= {f"figures/{name}.{suffix}": content for suffix, content in forms.items()}
    preview = b64encode(small.getvalue()).decode()
    return Page(name=name, width_mm=figure.get_figwidth() * 25.4, notes=plot.notes, preview=preview)
