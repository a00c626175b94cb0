"""Figures, LaTeX and the report, as a journal or a browser would meet them."""

import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
import yaml
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from smoothbench.reporting import Bold, Row, Table, latex, render
from smoothbench.reporting.latex import to_latex
from smoothbench.reporting.style import Journal
from smoothbench.study import StudyError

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
        for axis in ax.xaxis, ax.yaxis:
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            things += [label for at, label in ticks if low <= at <= high]
            assert (
                axis.get_scale() == "linear"
                or not axis.label.get_text()
                or "log scale" in axis.label.get_text()
            )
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

    def checked(plot, files, name, width):
        page = save(plot, files, name, width)
        if problems := layout_faults(plot.figure):
            found[name] = problems
        return page

    monkeypatch.setattr(render, "_save", checked)
    return found


def run_latex(folder, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", name]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert log.returncode == 0, log.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", log.stdout)
    assert not re.search(r"\.\d*pk>", log.stdout.replace("\n", "")), "a Type 3 font was used"
    return log.stdout


def compile_latex(folder, name, options="12pt"):
    (folder / "main.tex").write_text(ARTICLE % (options, name))
    return run_latex(folder, "main")


def compile_document(folder, name):
    """Returns the number of pages."""
    run_latex(folder, name)
    if name == "preview":
        subprocess.run(["bibtex", name], cwd=folder, capture_output=True, check=True)
        run_latex(folder, name)
    log = run_latex(folder, name)
    assert "undefined" not in log
    return int(re.search(r"\((\d+) pages?", log.replace("\n", ""))[1])


@pytest.fixture(scope="module")
def paper(collect):
    """config/config.yaml, with all its exhibits, on few and small draws."""
    config = yaml.safe_load((Path(__file__).parents[2] / "config" / "config.yaml").read_bytes())
    config |= {"name": "t", "replicates": 3, "sample_sizes": [100, 200]}
    config["options"] = {
        name: {"solver": "native"} for name in ("smoothing_spline", "trend_filter")
    }
    config["methods"] = ["adaptive_pspline", "pspline", "smoothing_spline", "trend_filter"]
    config["exhibits"]["timing"]["sample_sizes"] = [100, 200, 400]
    config["exhibits"]["sensitivity"]["sample_sizes"] = [100]
    config["exhibits"]["sensitivity"]["methods"][0]["grid"] = {"window": [9, 17], "power": [2, 8]}
    return collect(**config)


@needs_latex
def test_the_default_section_is_short_cited_and_whole(paper, rendered, faults):
    wanted = json.loads((paper[1] / "config.json").read_bytes())["section"]
    folder = rendered(paper, [*wanted, "headline", "tuning"])
    assert not faults
    assert compile_document(folder, "preview") <= 8
    section = " ".join((folder / "section.tex").read_text().split())
    assert len(wanted) == 7
    for name in wanted:
        assert rf"\ref{{{name[:3]}:{latex.label(name.partition('/')[2])}}}" in section
    assert r"v_j = (r_j / \tilde r)^{-p}" in section and "trend filter here is cubic" in section
    assert "cvxpy" not in section and "csaps" not in section  # as this run uses neither
    assert (
        "tables/tuning" in (folder / "supplement.tex").read_text() and "tuning.tex" not in section
    )
    audited = pd.read_csv(folder / "tables" / "tuning.csv").query("method == 'adaptive_pspline'")
    assert {"lam", "window", "power"} <= set(audited.dropna(subset="at_end")["setting"])
    summary = (folder / "report.html").read_text().partition('id="results"')[0]
    for words in ["Blocks", "tuned degree", "wide hat", "What is reconstructed", "<img"]:
        assert words in summary


@needs_latex
def test_a_study_of_ones_own_says_only_what_it_did(listed_study, rendered, faults):
    folder = rendered(listed_study, measure="mae")
    assert not faults
    assert compile_document(folder, "preview") <= 8
    section = " ".join((folder / "section.tex").read_text().split())
    for words in ["mean absolute error", "Poisson counts", "drawn afresh", "is given to told"]:
        assert words in section
    assert (
        "tables/mae.tex" in section and "MSE" not in section and "every combination" not in section
    )
    assert "solver" not in section and "set-up" not in section  # of the times: it has neither
    for name in ["section.tex", "supplement.tex", "references.bib", "report.html"]:
        words = re.sub('base64,[^"]*', "", (folder / name).read_text())
        assert not re.search("Yang|csaps|cvxpy", words)
    x = pd.read_csv(folder / "figures" / "band_coverage.csv")["x"]
    assert (x.min(), x.max()) == pytest.approx((-2, 5), abs=0.03)


def test_a_plugin_describes_itself_and_cites_its_source(crowded, rendered):
    files = {
        "../methods/toy.tex": r"A series of $<< terms >>$ cosines \citep{mine}.",
        "../methods/mine.bib": r"@book{mine, author = {M{\"u}ller, A.}, "
        r"title = {50\% \& up}, year = 1999}",
    }
    folder = rendered(crowded, [], files)
    assert r"A series of $12$ cosines \citep{mine}." in (folder / "section.tex").read_text()
    assert r"title = {50\% \& up}" in (folder / "references.bib").read_text()
    assert "eilers1996" not in (folder / "references.bib").read_text()
    assert "cosines (Müller, 1999)" in (folder / "report.html").read_text()
    for text, message in [
        (r"\citet{nobody}", "'nobody' is cited"),
        ("<< trems >>", "toy.tex: 'trems'"),
    ]:
        with pytest.raises(StudyError, match=message):
            rendered(crowded, [], {"../methods/toy.tex": text})


def test_the_config_chooses_what_each_output_shows(crowded, rendered, faults):
    view = {"methods": ["rich", "claimant"], "scenarios": [{"n": 128}, "*-grid"], "width": 120}
    folder = rendered(
        crowded,
        ["mse", "ratios", "variance"],
        show={"mse": view, "figures/ratios": view},
        section=["ratios"],
        math_labels={"rich": r"$\ell_1$ fit"},
    )
    assert not faults
    for file in ["tables/mse.csv", "figures/ratios.csv"]:
        shown = pd.read_csv(folder / file)
        assert shown["method"].unique().tolist() == view["methods"]
        assert sorted(key[8:] for key in shown["scenario"].unique()) == [
            "n128-snr5-gaussian-gapped", "n128-snr5-gaussian-grid", "n64-snr5-gaussian-grid"
        ]  # fmt: skip
        assert "n128" in shown["scenario"][0]
    with Image.open(folder / "figures" / "ratios.png") as image:
        assert image.width == pytest.approx(120 / 25.4 * 300, abs=1)
    table = (folder / "tables" / "mse.tex").read_text()
    assert "{120mm}" in table and r"$\ell_1$ fit" in table
    assert "ratios.pdf" in (folder / "section.tex").read_text()
    assert "tables/mse" in (folder / "supplement.tex").read_text()
    if shutil.which("pdflatex"):
        compile_latex(folder, "tables/mse")
    with pytest.raises(StudyError, match="no method 'ritch'"):
        rendered(crowded, ["mse"], show={"mse": {"methods": ["ritch"]}})


@pytest.mark.parametrize("journal", WIDTHS_MM)
def test_twelve_methods_meet_the_journals_rules(crowded, rendered, faults, journal):
    only = None if journal == "elsevier" else ["mse", "verdicts", "ratios", "variance"]
    folder = rendered(crowded, only, journal=journal)
    font = Journal.read(
        folder.parents[1] / "analysis" / "journals" / f"{journal}.yaml"
    ).installed_font
    assert not faults
    figures = list(folder.glob("figures/*.pdf"))
    assert len(figures) >= (2 if only else 10)
    for file in figures:
        pdf = file.read_bytes()
        assert b"/Type3" not in pdf and b"/FontFile2" in pdf
        assert font.replace(" ", "").encode() in pdf
        assert not re.search(rb"/ca 0\.\d", pdf, re.IGNORECASE), "transparency"
        width, height = map(float, re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups())
        assert round(width * 25.4 / 72, 2) in WIDTHS_MM[journal]
        assert height * 25.4 / 72 < 185.01
        with Image.open(file.with_suffix(".png")) as image:
            assert image.width == pytest.approx(width * 300 / 72, abs=1)
        assert len(pd.read_csv(file.with_suffix(".csv"))) > 0
    if shutil.which("pdflatex"):
        compile_latex(folder, "section", "twocolumn" if journal == "ieee" else "12pt")
        if not only:
            compile_document(folder, "supplement")


def test_a_label_that_starts_with_an_underscore_stays_in_the_legend(crowded, rendered, monkeypatch):
    legends, save = [], render._save
    monkeypatch.setattr(
        render,
        "_save",
        lambda plot, *rest: legends.extend(plot.figure.legends) or save(plot, *rest),
    )
    view = {"methods": ["rich"], "scenarios": [{"n": 64}]}
    rendered(crowded, ["ratios"], labels={"rich": "_Rich"}, show={"ratios": view})
    assert [text.get_text() for text in legends[0].get_texts()] == ["poor", r"$\_$Rich"]


def test_one_method_in_one_scenario(collect, rendered, faults):
    study = collect(replicates=1, functions=["sine"], sample_sizes=[30], snr=[3], methods=["bare"])
    folder = rendered(study)
    assert not faults
    assert "The MSE of bare is" in (folder / "report.html").read_text()
    assert "nan" not in (folder / "tables" / "mse.md").read_text()


@needs_latex
def test_a_table_of_forty_scenarios_is_cut_to_fit_and_loses_nothing(tmp_path):
    heads = [f"method_{i} 5% & <more> é ß λ 中 Ж ą þ ≤ € ™ ¼" for i in range(12)]
    rows = [
        Row(["[1000]", "*", "x"], [Bold(f"{s}.{m:02} (0.01)") for m in range(12)], f"g_{s // 4}")
        for s in range(40 * 3)
    ]
    text = to_latex(Table(["n", "", ""], heads, rows, pd.DataFrame(), "A caption. " * 20), 122)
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
    assert parts == ["results", "supplement", "design", "provenance"]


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
