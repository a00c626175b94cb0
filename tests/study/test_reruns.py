"""A change reruns what depends on it, and no other fit."""

import json
import os
import shutil

import numpy as np

from smoothbench.study import PACKAGE
from smoothbench.study.results import Results


def test_edits_to_plugins_helpers_options_and_functions(study):
    study.write("methods/_outer.py", "from ._inner import SHARE")
    study.write("methods/_inner.py", "SHARE = 0.5")
    study.method("helped", "SHARE * y", "from methods._outer import SHARE")
    study.method("plain", "share * y + 0.0", arguments="share=0.5")
    study.configure(functions=["sine", "blocks"])
    assert study.fits_made() == {"helped": 8, "plain": 8}

    study.edit("methods/_inner.py", "0.5", "0.7")
    assert study.fits_made() == {"helped": 8}
    study.configure(options={"plain": {"share": 0.7}})
    assert study.fits_made() == {"plain": 8}
    mse = study.table("summary").pivot(index="function", columns="method", values="mse")
    assert list(mse.helped) == list(mse.plain)

    study.edit("methods/plain.py", "0.0", "1.0")
    assert study.fits_made() == {"plain": 8}
    study.edit("functions/_donoho_johnstone.py", "0.81", "0.91")
    assert study.fits_made() == {"helped": 4, "plain": 4}

    # Going back needs no fit, but must bring the old numbers back, even with no Snakemake metadata.
    study.edit("methods/plain.py", "1.0", "0.0")
    study.edit("functions/_donoho_johnstone.py", "0.91", "0.81")
    shutil.rmtree(study.root / ".snakemake")
    assert study.fits_made() == {}
    assert list(study.table("summary").query("method == 'plain'").mse) == list(mse.plain[::-1])


def test_edits_to_the_library_and_upgrades_of_packages(study, tmp_path):
    site = tmp_path / "site-packages"
    shutil.copytree(PACKAGE, site / "smoothbench", ignore=shutil.ignore_patterns("__pycache__"))
    for name, requires in (("solver", "Requires-Dist: algebra\n"), ("algebra", "")):
        study.write(site / f"{name}.py", "")
        study.write(site / f"{name}-1.dist-info/top_level.txt", name)
        study.write(site / f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n{requires}")
    study.env["PYTHONPATH"] = str(site)
    for name, imported in {"spline": "PSpline", "trend": "TrendFilter"}.items():
        study.method(name, top=f"def unused():\n    from smoothbench import {imported}")
    study.method("outside", top="import solver")
    study.run()

    study.edit(site / "smoothbench/smoothers/trend_filter.py", "import", "import ")
    assert study.fits_made() == {"trend": 4}
    study.edit(site / "algebra-1.dist-info/METADATA", "Version: 1", "Version: 2")
    assert study.fits_made() == {"outside": 4}
    assert Results(study.results).provenance["packages"]["algebra"] == "2"


def test_an_edit_to_a_kernel_reaches_its_cached_caller(study):
    jit = "import numba\n{}\n@numba.njit(cache=True)\ndef {}(y):\n    return {}\n"
    study.write("methods/_callee.py", jit.format("", "callee", "0.5 * y"))
    study.method(
        "jitted",
        "caller(y)",
        jit.format("from methods._callee import callee", "caller", "callee(y)"),
    )
    study.method("plain", "0.7 * y")
    study.run()
    study.edit("methods/_callee.py", "0.5", "0.7")
    study.run()
    np.testing.assert_allclose(*study.table("summary").mse, rtol=1e-12)


def test_growing_a_study_reuses_its_batches(study):
    study.method("a")
    study.run()
    before = study.table("fits")
    study.configure(replicates=7, sample_sizes=[16, 32], batch_size=2)
    assert study.fits_made() == {"a": 3 + 7}
    assert list(study.table("fits").query("n == 32").mse[:4]) == list(before.mse)
    assert study.fits_made("--forceall") == {"a": 14}


def test_presentation_reruns_no_fit_and_a_removed_method_leaves_the_tables(study):
    study.method("kept")
    study.method("dropped", "0.6 * y")
    wanted = {"mse", "failures"}
    skipped = {file.stem for file in study.root.glob("analysis/[!_]*.py")} - wanted
    study.configure(skip_analyses=sorted(skipped))
    study.run(target="all")
    table = study.results / "tables" / "mse.md"
    assert "dropped" in table.read_text()

    for file in study.root.glob("[mfac]*/**/*.*"):
        os.utime(file)
    assert "Nothing to be done" in study.run(target="all")

    study.configure(labels={"kept": "Kept on"}, colours={"kept": "red"}, journal="ieee")
    assert study.fits_made(target="all") == {}
    assert "Kept on" in table.read_text()
    assert json.loads((study.results / "config.json").read_text())["journal"] == "ieee"

    drawn = table.stat().st_mtime_ns
    with (study.root / "analysis/journals/ieee.yaml").open("a") as style:
        style.write("# edited\n")
    assert study.fits_made(target="all") == {}
    assert table.stat().st_mtime_ns > drawn

    (study.root / "methods/dropped.py").unlink()
    assert study.fits_made(target="all") == {}
    assert "dropped" not in table.read_text() + (study.results / "fits.csv").read_text()


def test_code_edited_during_a_run_is_not_stored_under_its_old_hash(study):
    study.method("restless", "open(__file__, 'a').write('#') and y")
    assert "changed during the run" in study.run(succeeds=False)
    assert not list(study.results.glob(".work/batches/*/*"))
