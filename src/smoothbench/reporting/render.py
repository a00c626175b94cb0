"""Run one file of analysis/ on a results folder, and write what it gives."""

import traceback
from base64 import b64encode
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from smoothbench.reporting import catalog, documents, latex, records
from smoothbench.reporting.panels import Plot
from smoothbench.reporting.records import Page, Record
from smoothbench.reporting.study import Study
from smoothbench.reporting.tables import Table, to_csv, to_markdown
from smoothbench.study import StudyError, plugins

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
        record, files = Record(stem=analysis.stem, title=analysis.title, error=message), {}
    earlier = catalog.read_record(folder / analysis.record).get("files", {})
    record.files = {path: records.write(folder / path, content) for path, content in files.items()}
    records.remove(folder, {path: earlier[path] for path in earlier.keys() - files.keys()})
    records.write(folder / analysis.record, record.model_dump_json().encode())
    return record.error


def _run(study: Study, root: Path, analysis: catalog.Analysis) -> tuple[Record, dict[str, bytes]]:
    module, stem = plugins.load(root, analysis.path), analysis.stem
    if not any(hasattr(module, verb) for verb in VERBS):
        raise ValueError(
            "it defines none of table(study), figure(study) and findings(study); "
            "if it is a helper, start its name with _"
        )
    findings, table, figure = (getattr(module, verb, lambda _: None)(study) for verb in VERBS)
    record = Record(stem=stem, title=analysis.title, order=getattr(module, "ORDER", None))
    record.findings = [findings] if isinstance(findings, str) else list(findings or [])
    files: dict[str, bytes] = {}

    if isinstance(table, pd.DataFrame | pd.Series):
        table = Table.from_frame(pd.DataFrame(table), study.label)
    if not isinstance(table, Table | None):
        raise TypeError(f"table(study) must return a data frame, not {type(table).__name__}")
    if table and table.rows:
        table.name, table.caption = stem, table.caption or analysis.caption
        environment = "table*" if study.journal.two_column else "table"
        forms = {"tex": latex.to_latex(table, environment), "md": to_markdown(table)}
        for suffix, text in (forms | {"csv": to_csv(table.data)}).items():
            files[f"tables/{stem}.{suffix}"] = text.encode()
        record.table = documents.table_html(root, table)

    for number, plot in enumerate(_plots(figure), 1):
        record.pages.append(_save(plot, files, stem if number == 1 else f"{stem}-{number}"))
        record.figure_caption = record.figure_caption or plot.caption or analysis.caption
    return record, files


def _plots(result: Any) -> Iterator[Plot]:
    """One page at a time, so that a long figure never sits in memory whole."""
    if isinstance(result, Plot):
        yield result
    elif isinstance(result, Figure):
        if result.get_layout_engine() is None:
            result.set_layout_engine("constrained")
        yield Plot.from_figure(result)
    elif isinstance(result, Iterator | list | tuple):
        for page in result:
            yield from _plots(page)
    elif result is not None:
        raise TypeError(f"figure(study) must return a Figure, not {type(result).__name__}")


def _save(plot: Plot, files: dict[str, bytes], name: str) -> Page:
    figure, pdf, png, small = plot.figure, BytesIO(), BytesIO(), BytesIO()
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
