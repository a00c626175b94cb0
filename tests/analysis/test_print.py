"""Figures, LaTeX and the report, as a journal or a browser would meet them."""

import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from smoothbench.reporting import Bold, Row, Table, render
from smoothbench.reporting.latex import to_latex

WIDTHS_MM = {"elsevier": [90, 140, 190], "ieee": [88.9, 182], "taylor_francis": [165]}
ARTICLE = (
    r"\documentclass[%s]{article}\usepackage{booktabs,amsmath,graphicx}"
    r"\begin{document}\input{%s}\end{document}"
)
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def layout_faults(figure):
    """Text that leaves the page, or overlaps other text or another panel."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    things = [text for legend in figure.legends for text in legend.get_texts()]
    for ax in figure.axes:
        things += [ax._left_title, ax.xaxis.label, ax.yaxis.label]
        things += ax.get_xticklabels() + ax.get_yticklabels()
    things = [text for text in things if text.get_text()] + figure.axes
    slack = 0.8 * figure.dpi / 72  # a text's box is a little larger than its ink
    boxes = [(thing, thing.get_window_extent(renderer).padded(-slack)) for thing in things]
    page = figure.bbox
    faults = [a for a, box in boxes if (box.min < page.min).any() or (box.max > page.max).any()]
    return faults + [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]


@pytest.fixture
def faults(monkeypatch):
    """Checks the layout of every page that is saved."""
    found, save = {}, render._save

    def checked(plot, files, name):
        page = save(plot, files, name)
        if problems := layout_faults(plot.figure):
            found[name] = problems
        return page

    monkeypatch.setattr(render, "_save", checked)
    return found


def compile_latex(folder, name, options="12pt"):
    (folder / "main.tex").write_text(ARTICLE % (options, name))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", log.stdout)
    assert not re.search(r"\.\d*pk>", log.stdout.replace("\n", "")), "a Type 3 font was used"
    return log.stdout


@pytest.mark.parametrize("journal", WIDTHS_MM)
def test_twelve_methods_meet_the_journals_rules(crowded, rendered, faults, journal):
    folder = rendered(crowded, journal=journal)
    assert not faults
    figures = list(folder.glob("figures/*.pdf"))
    assert len(figures) >= 10
    for file in figures:
        pdf = file.read_bytes()
        assert b"/Type3" not in pdf and b"/FontFile2" in pdf
        assert not re.search(rb"/ca 0\.\d", pdf, re.IGNORECASE), "transparency"
        width, height = map(float, re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups())
        assert round(width * 25.4 / 72, 2) in WIDTHS_MM[journal]
        assert height * 25.4 / 72 < 185.01
        with Image.open(file.with_suffix(".png")) as image:
            assert image.width == pytest.approx(width * 300 / 72, abs=1)
        assert len(pd.read_csv(file.with_suffix(".csv"))) > 0
    if shutil.which("pdflatex"):
        compile_latex(folder, "section", "twocolumn" if journal == "ieee" else "12pt")


def test_one_method_in_one_scenario(collect, rendered, faults):
    study = collect(replicates=1, functions=["sine"], sample_sizes=[30], snr=[3], methods=["bare"])
    folder = rendered(study)
    assert not faults
    assert "The MSE of bare is" in (folder / "report.html").read_text()
    assert "nan" not in (folder / "tables" / "mse.md").read_text()


@needs_latex
def test_a_table_of_forty_scenarios_is_cut_to_fit_and_loses_nothing(tmp_path):
    heads = [f"method_{i} 5% & <more> é ß λ 中" for i in range(12)]
    rows = [
        Row(["[1000]", "*", "x"], [Bold(f"{s}.{m:02} (0.01)") for m in range(12)], f"g_{s // 4}")
        for s in range(40 * 3)
    ]
    text = to_latex(Table(["n", "", ""], heads, rows, pd.DataFrame(), "A caption. " * 20))
    (tmp_path / "table.tex").write_text(text)
    compile_latex(tmp_path, "table")
    assert text.count("(0.01)") == 40 * 3 * 12
    assert text.count(r"\label") == 1 < text.count("(continued)")


def test_report_is_self_contained_and_keeps_labels_as_text(crowded, rendered):
    report = (rendered(crowded, ["failures", "mse", "mse_boxplots"]) / "report.html").read_text()
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(report)
    assert not {"i", "broken", "script"} & {tag for tag, _ in tags}
    links = [a[key] for _, a in tags for key in ("src", "href") if key in a]
    assert any(link.startswith("data:image/png") for link in links)
    assert {link[1:] for link in links if link[:5] != "data:"} <= {a.get("id") for _, a in tags}
    parts = [a["id"] for tag, a in tags if tag == "h2"]
    assert parts == ["findings", "tables", "figures", "failures", "design", "provenance"]


def test_the_examples_in_the_docs_run(crowded, rendered, faults):
    page = (Path(__file__).parents[2] / "docs" / "results.md").read_text()
    files = dict(re.findall(r"`analysis/(\w+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL))
    folder = rendered(crowded, [], files)
    assert len(files) == 2 and not faults
    fits = pd.read_csv(folder / "fits.csv")
    worst = pd.read_csv(folder / "tables" / "worst_case.csv").set_index("function")
    assert worst.loc["doppler", "rich"] == pytest.approx(
        fits.query("method == 'rich'")["mse"].max()
    )
    assert "Müller's λ" in (folder / "tables" / "worst_case.md").read_text()
    assert len(pd.read_csv(folder / "figures" / "df_cloud.csv")) == len(fits)


def test_a_plain_matplotlib_figure_gets_its_data_file(crowded, rendered):
    text = """
import matplotlib.pyplot as plt
def figure(study):
    figure, ax = plt.subplots()
    ax.plot([1, 2], [3, 4], label="line")
    ax.scatter([5], [6], label="dots")
    ax.barh([7], [8], label="bars")
    return figure
"""
    folder = rendered(crowded, [], {"mine.py": text})
    data = pd.read_csv(folder / "figures" / "mine.csv")[["series", "x", "y"]]
    assert data.to_numpy().tolist() == [
        ["line", 1, 3],
        ["line", 2, 4],
        ["dots", 5, 6],
        ["bars", 8, 7],
    ]
