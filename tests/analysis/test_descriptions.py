"""Every shipped plugin's LaTeX file fills in with its defaults, cites known works and compiles."""

import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from smoothbench.reporting import catalog, typeset
from smoothbench.study.plugins.declarations import declarations

ROOT = Path(__file__).parents[2]
REQUIRED = {"variance_function": {"function": "bumps"}}


def described(path, **options):
    folder = path.relative_to(ROOT).parts[0]
    (source,) = (
        file for file in path.parent.glob(f"{path.stem}.*") if file.suffix in (".py", ".R")
    )
    study = SimpleNamespace(root=ROOT, plugin=lambda *_: declarations(ROOT, source, folder))
    entry = SimpleNamespace(name=path.stem, plugin=path.stem, options=options)
    return typeset.Descriptions(study)(folder, entry)


def test_every_description_is_whole(tmp_path):
    files = [
        path for folder in catalog.PLUGIN_FOLDERS for path in ROOT.glob(f"{folder}/**/[!_]*.tex")
    ]
    text = "\n\n".join(described(path, **REQUIRED.get(path.stem, {})) for path in files)
    cited = typeset.bibliography(ROOT, text)
    html = typeset.to_html(text, cited)
    assert len(files) > 25 and "\\" not in html and "None" not in text
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    opening = r"\documentclass{article}\usepackage{amsmath,natbib}\begin{document}"
    (tmp_path / "all.tex").write_text(opening + text + r"\end{document}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        ("functions/mexican_hat", {"slope": -2, "sd": 0.04}, r"-1 -2\,x +0.2"),
        ("functions/doppler", {"epsilon": 0.1}, r"2.2\pi / (x + 0.1)"),
        (
            "functions/blocks",
            {"places": [0.5], "jumps": [2]},
            "except for $t = (0.5)$ and $h = (2)$.",
        ),
        ("methods/pspline", {"df": 12, "degree": 2}, "to give 12 degrees of freedom"),
        (
            "methods/adaptive_pspline",
            {"window": 9, "criterion": "reml"},
            r"$p$ and $\lambda$ by restricted",
        ),
        ("methods/trend_filter", {"degree": 1}, "piecewise linear filter"),
    ],
)
def test_a_description_follows_the_options(file, options, words):
    assert words in described(ROOT / f"{file}.tex", **options)
