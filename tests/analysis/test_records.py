"""Each analysis writes its own files, whole or not at all, and leaves a user's alone."""

import subprocess
import sys
from pathlib import Path

import pytest

from smoothbench.reporting import catalog
from smoothbench.reporting.documents import assemble
from smoothbench.reporting.render import run_analysis

ROOT = Path(__file__).parents[2]
PAGES = """
from matplotlib.figure import Figure
def table(study):
    return study.scenarios
def figure(study):
    return [Figure() for _ in range(%s)]
"""


def test_the_catalog_knows_targets_and_captions_without_heavy_imports():
    script = (
        "import sys, pathlib\n"
        "from smoothbench.reporting import catalog, presentation\n"
        "found = catalog.analyses(pathlib.Path())\n"
        "assert all(analysis.caption for analysis in found.values())\n"
        "assert found['tables/df'].targets == ['tables/df.tex', 'tables/df.md', 'tables/df.csv']\n"
        "assert catalog.owner(found, 'figures/bias-2.png').name == 'figures/bias'\n"
        "assert not {'numpy', 'pandas', 'matplotlib'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            PAGES % "1 // 0",
            "ZeroDivisionError: integer division or modulo by zero (analysis/mine.py, line 6)",
        ),
        ("def tabel(study): ...\n", "defines none of table"),
        ("def table(study):\n    return 3\n", "must return a data frame, not int"),
        ("def table(study:\n", "SyntaxError"),
    ],
)
def test_a_faulty_analysis_is_named_and_costs_only_its_own_files(crowded, rendered, text, message):
    folder = rendered(crowded, ["failures"], {"mine.py": PAGES % 1})
    root = folder.parents[1]
    (root / "analysis" / "mine.py").write_text(text)
    error = run_analysis(root, folder, "mine")
    assert error.startswith("analysis/mine.py failed") and message in error
    assert assemble(root, folder) == [error]
    assert not catalog.analyses(root)["mine"].is_whole(folder)
    assert sorted(path.stem for path in folder.glob("[tf]*s/*")) == ["failures"] * 3
    assert "analysis/mine.py failed" in (folder / "report.html").read_text()
    assert "This section is incomplete" in (folder / "section.tex").read_text()


def test_only_files_that_an_analysis_wrote_are_ever_removed(crowded, rendered):
    folder = rendered(crowded, [], {"mine.py": PAGES % 3})
    root, figures = folder.parents[1], folder / "figures"
    analysis = catalog.analyses(root)["mine"]
    assert len(analysis.written(folder)) == 12 and analysis.is_whole(folder)
    (figures / "mine-4.pdf").write_text("my own")
    (figures / "mine-3.pdf").write_text("edited by hand")
    (figures / "mine.png").unlink()
    assert not analysis.is_whole(folder)

    analysis.path.write_text(PAGES % 1)
    assert run_analysis(root, folder, "mine") == ""
    kept = ["mine-3.pdf", "mine-4.pdf"]
    assert sorted(p.name for p in figures.iterdir()) == [*kept, "mine.csv", "mine.pdf", "mine.png"]
    analysis.path.unlink()
    assemble(root, folder)
    assert sorted(p.name for p in folder.glob("[tf]*s/*")) == kept
