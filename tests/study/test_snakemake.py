"""What a user of Snakemake reaches for works here as in any workflow."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest

WORST = '''
"""The largest *error* of any one fit."""
def table(study):
    return study.fits.pivot_table("mse", "function", "method", aggfunc="max")
'''
PAGES = '''
"""Errors, a page for each method."""
from matplotlib.figure import Figure
def figure(study):
    pages = [Figure((2, 2)) for _ in study.methods]
    for page, method in zip(pages, study.methods):
        page.subplots().plot(study.fits.mse[study.fits.method == method])
    return pages
'''
VANDAL = """
ORDER = 0
def table(study):
    study.fits["mse"] = 0.0
    assert study.values("mse").shape
"""
OWN_RULE = """
rule mine:
    input: "results/t/summary.csv"
    output: "results/t/figures/mine.csv"
    shell: "cp {input:q} {output:q}"
rule bundle:
    input: "results/t/tables"
    output: "bundle.txt"
    shell: "cat {input:q}/w*.csv > {output:q}"
"""
TWO_RUNS = """
from pathlib import Path
from snakemake.api import SnakemakeApi
from snakemake.settings.types import DAGSettings, ResourceSettings
for share in "0.3", "0.4":
    Path("share.txt").write_text(share)
    with SnakemakeApi() as api:
        workflow = api.workflow(ResourceSettings(cores=1))
        workflow.dag(DAGSettings(targets={"collect"})).execute_workflow()
"""


def add_own_rules(study):
    with (study.root / "Snakefile").open("a") as snakefile:
        snakefile.write(OWN_RULE)


@pytest.fixture
def small(study):
    study.method("a")
    study.method("b", "0.6 * y")
    study.analyses(worst=WORST, pages=PAGES)
    return study


def test_a_dry_run_counts_the_fits_and_the_graph_and_lint_are_clean(small):
    assert "Fits to make: 8 (a 4, b 4)" in small.run("--dry-run", target="all")
    graph = small.run("--rulegraph", target="all")
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(rules[a], rules[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    chain = ["simulate", "check", "fit", "measure", "analysis", "report"]
    assert edges >= set(zip(chain, chain[1:], strict=False))  # noqa: RUF007
    assert "Congratulations" in small.run("--lint")
    assert small.calls() == {}

    assert len(small.run().splitlines()) <= 4
    small.configure(replicates=6)
    small.edit("methods/b.py", "0.6", "0.7")
    assert "Fits to make: 8 (a 2, b 6)" in small.run("-n")
    assert "Fits to make: 12 " in small.run("-nF")
    small.configure(replicates=4)
    small.edit("methods/b.py", "0.7", "0.6")
    assert "Nothing to be done" in small.run()


def test_a_dry_run_for_slurm_lists_the_jobs_that_would_run(small):
    profile = "--profile", "profiles/slurm", "--executor", "local"  # .ci/slurm has the executor
    output = small.run(*profile, "-n", "--config", "job_size=2", "batch_size=1")
    assert re.search(r"(?m)^fit +4$", output)


def test_tables_figures_and_the_report_from_first_run_to_last(small):
    small.write("analysis/vandal.py", VANDAL)
    small.configure(exhibits={"extra": {"methods": ["a"], "sample_sizes": [16]}})
    mine = ["figures/mine.png", "tables/mine.tex", "exhibits/mine.txt", "exhibits/extra/mine.csv"]
    for name in mine:
        small.write(f"results/t/{name}", "mine")
    add_own_rules(small)
    small.run(target="all bundle")
    table, page = small.results / "tables/worst.csv", small.results / "figures/pages-2.png"
    assert f"{small.table('fits').mse.max():.6f}"[:6] in table.read_text() and page.exists()

    small.run("--report", "report.zip", target="all")
    with zipfile.ZipFile(small.root / "report.zip") as report:
        names = {name.rpartition("/")[2] for name in report.namelist()}
        text = report.read("report/report.html").decode()
    assert {"worst.html", "pages.png", "pages-2.png"} <= names
    assert "The largest *error* of any one fit." in text and "a page for each method" in text

    for file in small.root.glob("[mfacnd]*/**/*.*"):
        os.utime(file)
    assert "Nothing to be done" in small.run(target="all")

    drawn = table.stat().st_mtime_ns
    page.unlink()
    assert "run the study before" in small.run("--report", target="all", succeeds=False)
    small.run(target="all")
    assert page.exists() and table.stat().st_mtime_ns == drawn

    small.write("analysis/broken.py", "def table(study):\n    return 1 / 0")
    small.configure(labels={"a": "Method A"}, exhibits={})
    small.calls()
    output = small.run(target="all", succeeds=False)
    assert "analysis/broken.py failed: ZeroDivisionError" in output and small.calls() == {}
    assert "Method A" in (small.results / "report.html").read_text() and page.exists()
    assert not (small.results / "exhibits/extra/fits.csv").exists()

    (small.root / "analysis/broken.py").unlink()
    (small.root / "methods/b.py").unlink()
    assert small.fits_made(target="bundle") == {}
    assert (small.root / "bundle.txt").read_text() == table.read_text()
    assert set(small.table("fits").method) == {"a"} and not page.exists()
    assert all((small.results / name).read_text() == "mine" for name in mine)


def test_any_file_is_a_target_and_a_rule_of_ones_own_gets_fresh_numbers(small):
    add_own_rules(small)
    small.write("analysis/blank.py", "def table(study):\n    return None")
    small.run(target="results/t/figures/pages-2.pdf")
    assert not (small.results / "tables").exists()
    assert "nothing to show" in small.run(target="results/t/tables/blank.tex", succeeds=False)

    block = "results/t/curves/a/sine-n32-snr3-gaussian-grid/1-4.npz"
    with np.load(small.root / block) as arrays:
        before = arrays["fitted"]
    small.edit("methods/a.py", "0.5", "0.25")
    assert small.fits_made(target=block) == {"a": 4}
    with np.load(small.root / block) as arrays:
        np.testing.assert_array_equal(arrays["fitted"], before / 2)

    small.run(target="mine")
    small.edit("methods/b.py", "0.6", "0.25")
    small.run(target="mine")
    assert small.table("figures/mine").mse.nunique() == 1


def test_a_table_under_another_name_and_one_that_was_hidden_are_fresh(study):
    source = """
    from smoothbench.reporting import Table
    def table(study):
        named = Table.from_frame(study.summary[["replicates"]], study.label)
        named.name = "other"
        return [named]
    """
    study.method("a")
    study.analyses(**{"tables/x": source})
    study.run(target="results/t/.work/analysed")
    study.analyses(x=source.replace('["replicates"]', '["n"]'))
    study.run(target="results/t/tables/other.csv")
    assert "n" in study.table("tables/other")
    (study.root / "analysis/x.py").unlink()
    study.run(target="results/t/tables/other.csv")
    assert "replicates" in study.table("tables/other")


def test_a_second_run_through_snakemakes_api_sees_an_edit(study):
    study.method("a", "np.loadtxt('share.txt') * y")
    subprocess.run([sys.executable, "-c", TWO_RUNS], cwd=study.root, env=study.env, check=True)
    assert study.calls() == {"a": 8}


DATA = "{name: m, file: data/motorcycle.csv, x: times, y: accel, folds: 2}"
EDITS = [
    ("summary.csv", "methods/a.py", "0.5 *", "0.4 *"),
    ("fits.csv", "data/shift.txt", "1", "2"),
    ("pointwise.csv", "functions/sine.py", "2 * np.pi", "3 * np.pi"),
    ("examples.csv", "designs/grid.py", "+ 0.5", "+ 0.2"),
    ("exhibits/extra/summary.csv", "noises/gaussian.py", "truth + sigma", "truth - sigma"),
    ("summary.csv", "measures/top.py", "max", "min"),
    ("summary.csv", "config/config.yaml", "seed: 1", "seed: 2"),
    ("tables/worst.tex", "analysis/worst.py", '"max"', '"min"'),
    ("section.tex", "config/config.yaml", "Old label", "New label"),
    ("applications.csv", "config/config.yaml", "applications: []", f"applications: [{DATA}]"),
    ("applications.csv", "data/motorcycle.csv", "\n2.4,", "\n2.5,"),
]


def test_after_each_kind_of_edit_a_single_file_equals_that_of_a_run_from_nothing(study):
    study.method("a", "0.5 * y + np.loadtxt('data/shift.txt')")
    study.write("data/shift.txt", "1")
    study.write("measures/top.py", "def measure(fitted):\n    return fitted.max()")
    study.analyses(worst=WORST)
    exhibits = {"extra": {"methods": ["a"], "sample_sizes": [16]}}
    study.configure(seed=1, labels={"a": "Old label"}, applications=[], exhibits=exhibits)

    def content(target):
        if target.endswith(".csv"):
            return study.table(target[:-4]).filter(regex="^(?!.*_seconds)").to_csv()
        return (study.results / target).read_text()

    for target, file, old, new in EDITS:
        if not (study.results / target).exists():
            study.run(target=f"results/t/{target}")
        before = content(target)
        study.edit(file, old, new)
        study.run(target=f"results/t/{target}")
        after = content(target)
        shutil.rmtree(study.results)
        study.run(target=f"results/t/{target}")
        assert before != after == content(target), file


def test_a_retried_job_goes_on_from_what_is_stored(study):
    top = """
    import glob, os, signal
    def fall():
        if len(open("calls.log").readlines()) == 4:
            while not glob.glob("results/t/curves/a/*/3-3.npz"): pass
            os.kill(os.getppid(), signal.SIGKILL)
            signal.pause()
    """
    study.method("a", "fall() or y", top)
    study.configure(replicates=6, batch_size=1)
    assert "6 of 6 fits ok" in study.run("--retries", "1", cores=1)
    assert study.calls() == {"a": 6 + 1}


def test_finished_results_stay_while_a_run_fails(study):
    study.method("a")
    study.write("measures/m.py", "def measure(fitted):\n    return fitted[99]")
    output = study.run(succeeds=False)
    assert "measures/m.py: IndexError" in output and len(output.splitlines()) <= 5
    study.edit("measures/m.py", "99", "9")
    study.run()
    before = study.numbers()
    study.edit("measures/m.py", "return fitted[9]", "raise KeyboardInterrupt")
    output = study.run(succeeds=False)
    assert "interrupted" in output and "Traceback" not in output
    assert study.numbers() == before


def test_the_study_as_a_module_of_a_workflow_in_another_folder(small, tmp_path):
    settings = {
        "name": "m",
        "functions": ["blocks"],
        "sample_sizes": [20],
        "snr": 5,
        "replicates": 2,
    }
    small.write("data/share.txt", "0.5")
    small.method("b", "np.loadtxt('data/share.txt') * y")
    small.write(
        tmp_path / "paper/Snakefile",
        f"""
        module bench:
            snakefile: "../my study/Snakefile"
            config: {json.dumps(settings)}
        use rule * from bench as bench_*
        module other:
            snakefile: "../my study/Snakefile"
            config: {json.dumps(settings | {"name": "o", "methods": "a"})}
        use rule * from other as other_*
        rule lines:
            input: "results/m/fits.csv", "results/o/fits.csv", "results/m/tables/worst.md"
            output: "lines.txt"
            run: open(output[0], "w").write(str(len(open(input[0]).readlines())))
        """,
    )
    assert small.fits_made(target="lines", cwd=tmp_path / "paper") == {"a": 4, "b": 2}
    assert (tmp_path / "paper/lines.txt").read_text() == "5" and not small.results.exists()
    small.edit("data/share.txt", "5", "6")
    assert small.fits_made(target="bench_collect", cwd=tmp_path / "paper") == {"b": 2}
