"""Run the files in analysis/ on a results folder, and write what they give."""

import gc
import inspect
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from math import ceil
from pathlib import Path
from types import ModuleType
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from smoothbench.reporting import digits, latex
from smoothbench.reporting.metrics import even_parts
from smoothbench.reporting.panels import Plot
from smoothbench.reporting.study import Study
from smoothbench.reporting.tables import Bold, Table, at_point, grouped, to_csv, to_markdown
from smoothbench.study import StudyError, plugins
from smoothbench.study.scenarios import in_words

PNG_DPI = 300
PAGES_IN_REPORT = 8  # of each figure, so that a browser can open the report of any study
VERBS = ("findings", "table", "figure")


@dataclass
class Page:
    """A figure's page as saved under figures/."""

    name: str
    width_mm: float
    notes: str
    preview: str  # a smaller PNG, in base 64


@dataclass
class Analysis:
    """What one file in analysis/ gave."""

    name: str
    title: str
    findings: list[str] = field(default_factory=list)
    table: Table | None = None
    caption: str = ""
    pages: list[Page] = field(default_factory=list)

    @property
    def sample(self) -> list[Page]:
        """The pages for the report: all, or of a very long figure a few, evenly spread."""
        return self.pages[:: ceil(len(self.pages) / PAGES_IN_REPORT)]


def render(study_root: Path, results_folder: Path) -> None:
    """Write tables/, figures/, report.html, section.tex and preview.tex."""
    study = Study(study_root, results_folder)
    for folder in ("tables", "figures"):
        (results_folder / folder).mkdir(exist_ok=True)
    files = plugins.find(study_root / "analysis")
    wanted = [name for name in files if name not in study.config.skip_analyses]
    modules = {name: plugins.load(study_root, files[name]) for name in wanted}
    analyses = []
    gc.freeze()  # figures set off many collections, which need not walk the imported modules
    try:
        for name in sorted(modules, key=lambda name: getattr(modules[name], "ORDER", 1000)):
            # From Matplotlib's defaults, so that no personal matplotlibrc or other file leaks in.
            with matplotlib.style.context(["default", study.journal.rc]):
                try:
                    analyses.append(_run(study, name, modules[name]))
                except Exception as error:
                    reason = plugins.describe(error, study_root)
                    raise StudyError(f"analysis/{name}.py failed: {reason}") from error
            for part in study, *study.exhibits.values():
                part.undo_edits()
    finally:
        gc.unfreeze()
    _write_documents(study, study_root / "analysis" / "templates", analyses)


def _run(study: Study, name: str, module: ModuleType) -> Analysis:
    if not any(hasattr(module, verb) for verb in VERBS):
        raise ValueError(
            "it defines none of table(study), figure(study) and findings(study); "
            "if it is a helper, start its name with _"
        )
    findings, table, figure = (getattr(module, verb, lambda _: None)(study) for verb in VERBS)
    summary = " ".join((inspect.getdoc(module) or name).split("\n\n")[0].split())
    title = getattr(module, "TITLE", name.replace("_", " ").capitalize())
    analysis = Analysis(
        name, title, [findings] if isinstance(findings, str) else list(findings or [])
    )

    if isinstance(table, pd.DataFrame | pd.Series):
        table = Table.from_frame(pd.DataFrame(table), study.label)
    if not isinstance(table, Table | None):
        raise TypeError(f"table(study) must return a data frame, not {type(table).__name__}")
    if table and table.rows:
        table.name, table.caption = name, table.caption or summary
        environment = "table*" if study.journal.two_column else "table"
        forms = {"tex": latex.to_latex(table, environment), "md": to_markdown(table)}
        for suffix, text in (forms | {"csv": to_csv(table.data)}).items():
            (study.folder / "tables" / f"{name}.{suffix}").write_text(text, encoding="utf-8")
        analysis.table = table

    for number, plot in enumerate(_plots(figure), 1):
        page = name if number == 1 else f"{name}-{number}"
        analysis.pages.append(_save(plot, study.folder / "figures", page))
        analysis.caption = analysis.caption or plot.caption or summary
    return analysis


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


def _save(plot: Plot, folder: Path, name: str) -> Page:
    figure = plot.figure
    figure.savefig(folder / f"{name}.pdf", dpi=600, metadata={"CreationDate": None})
    (folder / f"{name}.csv").write_text(to_csv(plot.data), encoding="utf-8")
    figure.set_dpi(PNG_DPI)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")  # journals refuse transparency
    image.save(folder / f"{name}.png", dpi=(PNG_DPI, PNG_DPI), compress_level=2)
    small = BytesIO()
    image.reduce(2).save(small, "png", compress_level=3)
    return Page(
        name, figure.get_figwidth() * 25.4, plot.notes, b64encode(small.getvalue()).decode()
    )


def _write_documents(study: Study, templates: Path, analyses: list[Analysis]) -> None:
    def printed(value: Any) -> str:
        return value if isinstance(value, Verbatim) else latex.escape(str(value))

    plain = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        cache_size=0,
    )
    plain.globals |= {"study": study, "config": study.config, "analyses": analyses}
    plain.globals |= {"grouped": grouped, "at_point": at_point, "in_words": in_words}
    plain.globals["even_parts"] = even_parts
    plain.filters |= {"listed": digits.listed, "counted": digits.counted, "plain": "{:g}".format}
    plain.filters |= {"verbatim": Verbatim, "label": lambda name: Verbatim(latex.label(name))}
    plain.tests["bold"] = lambda cell: isinstance(cell, Bold)
    parts = re.split(r"(?m)^(\w[\w ]*) :: ", plain.get_template("design.j2").render())
    plain.globals["design"] = list(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
    html = plain.overlay(autoescape=True)
    tex = plain.overlay("<%", "%>", "<<", ">>", "<#", "#>", finalize=printed)
    for name, environment in [("section.tex", tex), ("preview.tex", tex), ("report.html", html)]:
        text = environment.get_template(f"{name}.j2").render()
        (study.folder / name).write_text(text, encoding="utf-8")


class Verbatim(str):
    """Text that enters a LaTeX template as it is. All else is escaped."""
