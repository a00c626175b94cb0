"""A change reruns what depends on it, and no other fit."""

import shutil

import numpy as np
import pytest

from smoothbench.study import PACKAGE, StudyError
from smoothbench.study.config import load
from smoothbench.study.config.planning import planned
from smoothbench.study.results import Results
from smoothbench.study.runtime import due, tidying
from smoothbench.study.runtime.store import Block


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

    # Without Snakemake's own metadata, too, and the store does not grow with the edits.
    study.edit("methods/plain.py", "1.0", "0.0")
    shutil.rmtree(study.root / ".snakemake")
    assert study.fits_made() == {"plain": 8}
    assert len(list(study.results.glob("curves/*/*/*"))) == 4


@pytest.mark.parametrize("bytecode_apart", [False, True])
def test_edits_to_the_library_and_upgrades_of_packages(study, tmp_path, bytecode_apart):
    if bytecode_apart:
        study.env["PYTHONPYCACHEPREFIX"] = str(tmp_path / "bytecode")
        study.env.pop("PYTHONDONTWRITEBYTECODE", None)
    site = tmp_path / "site-packages"
    shutil.copytree(PACKAGE, site / "smoothbench", ignore=shutil.ignore_patterns("__pycache__"))
    for name, imports in (("solver", "import algebra"), ("algebra", ""), ("mine", "")):
        study.write(site / f"{name}.py", imports)
        study.write(site / f"{name}-1.dist-info/RECORD", f"{name}.py,,")
        study.write(site / f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
    study.env["PYTHONPATH"] = str(site)
    for name, imported in {"spline": "PSpline", "trend": "TrendFilter"}.items():
        study.method(name, top=f"from smoothbench import {imported}")
    study.write(site / "mine-1.dist-info/direct_url.json", "{}")  # as after `pip install .`
    study.method("outside", top="import solver")
    study.method("own", top="import mine")
    study.start().communicate()
    assert len(study.calls()) == 4

    study.edit(site / "smoothbench/smoothers/trend_filter.py", "import", "import ")
    study.edit(site / "algebra-1.dist-info/METADATA", "Version: 1", "Version: 2")
    study.edit(site / "mine-1.dist-info/RECORD", ",,", ",sha256=other,")
    study.start().communicate()
    assert study.calls() == {"trend": 4, "outside": 4, "own": 4}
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


# Each file, with a way for a plugin to come to depend on it.
WAYS_IN_PYTHON = {
    "lib/shared.py": "sys.path.insert(0, 'lib'); import shared",
    "methods/_named.py": "importlib.import_module('methods._' + 'named')",
    "data/a/b.txt": "(Path(__file__).parents[1] / 'data' / 'a' / 'b.txt').read_text()",
    "data/t [v2] (1).csv": "np.loadtxt('data/t [v2] (1).csv', dtype=str)",
    "data/t.db": "sqlite3.connect('data/t.db')",
    "elsewhere/table": "open(option).read()",
    "bin/tool": "subprocess.check_output(['bin/tool'])",
    "tool.sh": "subprocess.check_output('sh tool.sh > out.txt', shell=True); open('out.txt')",
    "quiet.sh": "os.system('sh quiet.sh')",
    "from_c.dat": "pass  # listed under inputs",
    "from_c/deep/table.dat": "pass  # its folder is",
    "parts/new.txt": "sorted(Path('parts').glob('*.txt'))",
    "override.txt": "Path('override.txt').exists()",
}
WAYS_IN_R = {
    "R/utils.R": 'source("R/utils.R")',
    "R/w.rds": 'try(readRDS(file.path("R", "w.rds")), silent = TRUE)',
    "R/kernel.cpp": 'file.exists("R/kernel.cpp")',  # all that R sees of a reader in C
    "r.sh": 'system2("sh", "r.sh")',
}
SCRATCH = "with tempfile.NamedTemporaryFile() as f: os.system(f'echo 1 > {f.name}'); open(f.name)"


def test_whatever_a_plugin_reads_or_runs_is_recorded(study):
    top = "import importlib, os, sqlite3, subprocess, sys, tempfile\nfrom pathlib import Path\n"
    body = "\n    ".join([*WAYS_IN_PYTHON.values(), SCRATCH])
    study.method("python", "read(option) or y", f"{top}def read(option):\n    {body}", "option")
    study.method("crashes", "open('fatal.txt') and os._exit(1)", top)
    readers = dict.fromkeys(WAYS_IN_PYTHON, "python") | {"fatal.txt": "crashes"}
    if shutil.which("Rscript"):
        study.write(
            "methods/r.R", f"fit <- function(x, y) {{ {'; '.join(WAYS_IN_R.values())}; y }}"
        )
        readers |= dict.fromkeys(WAYS_IN_R, "r")
    new = {"parts/new.txt", "override.txt"}
    for file in readers.keys() - new | {"parts/old.txt"}:
        study.write(file, "#!/bin/sh\nV=1\n")
    (study.root / "bin/tool").chmod(0o755)
    entry = {"name": "python", "inputs": ["from_c.dat", "from_c"]}
    study.configure(methods=["all", entry], options={"python": {"option": "elsewhere/table"}})
    assert "fits ok, 4 failed" in study.run()
    assert "Nothing to be done" in study.run()

    plan = planned(study.root, study.results, load(study.root))
    for file, reader in readers.items():
        study.write(file, "") if file in new else study.edit(file, "V=1", "V=2")
        due.mark(plan)
        assert {job for job, count in plan.to_fit.items() if count} == {f"{reader}-1"}, file
        (study.root / file).unlink() if file in new else study.edit(file, "V=2", "V=1")


def test_growing_and_forcing_a_study(study):
    study.method("a")
    study.run()
    before = study.table("fits")
    study.configure(replicates=7, sample_sizes=[16, 32], batch_size=2)
    assert study.fits_made() == {"a": 3 + 7}
    assert list(study.table("fits").query("n == 32").mse[:4]) == list(before.mse)
    grown = study.numbers()
    assert study.fits_made("--forceall", "--config", "replicates=3") == {"a": 6}
    assert study.fits_made() == {} and study.numbers() == grown
    assert study.fits_made("--forcerun", "fit") == {"a": 14}


def test_damaged_files_are_made_again_and_strays_are_ignored(study):
    study.method("a")
    study.configure(batch_size=1)
    study.run()
    expected = study.numbers()
    emptied, cut, copied, _ = sorted(study.results.glob("curves/a/*/*.npz"))
    stray = shutil.copy(copied, copied.with_name("3-3 (1).npz"))
    emptied.write_bytes(b"")
    for file in [cut, study.results / "fits.csv", *study.results.glob("draws/*/*.npz")]:
        file.write_bytes(file.read_bytes()[:200])
    (study.results / "curves/a-1.json").write_text("{")
    assert study.fits_made() == {"a": 2}
    assert study.numbers() == expected and stray.exists()


def test_curves_that_are_not_kept_are_not_missed(study):
    study.method("a")
    study.configure(keep_curves=False)
    study.run()
    assert not list(study.results.rglob("*.npz"))
    study.configure(labels={"a": "A"})
    assert study.fits_made() == {} and Results(study.results).config.label("a") == "A"
    with pytest.raises(StudyError, match="keep_curves"):
        Results(study.results).curves("sine-n32-snr3-gaussian-grid", "a")
    study.edit("methods/a.py", "0.5", "0.6")
    assert study.fits_made() == {"a": 4}


def test_only_the_newest_curves_of_methods_that_have_left_are_kept(study, monkeypatch):
    study.method("a")
    plan = planned(study.root, study.results, load(study.root))
    for name in ("oldest", "older", "newest"):
        Block((1, 1), "", {}, "").save(study.results / "curves" / name / "s", {"y": np.zeros(1000)})
    monkeypatch.setattr(tidying, "SPARE_BYTES", 20_000)
    tidying.prune(plan)
    assert {folder.name for folder in study.results.glob("curves/*")} == {"older", "newest"}


def test_code_edited_during_a_run_is_not_taken_for_the_new_code(study):
    study.method("restless", "os.system('sed -i s/0.5/0.6/ methods/*.py') or 0.5 * y", "import os")
    assert "methods/restless.py changed during the run" in study.run(succeeds=False)
    assert not (study.results / "fits.csv").exists()


def test_a_helper_that_is_saved_while_a_job_runs_stays_on_the_record(study):
    """Unlike a data file, which may be the output of a program that the method has started."""
    study.write("methods/_late.py", "SHARE = 0.5")
    save = "import os\nos.system('touch methods/_lat*')\nfrom methods._late import SHARE"
    study.method("a", "SHARE * y", save)
    study.run()
    study.edit("methods/_late.py", "0.5", "0.7")
    assert study.fits_made() == {"a": 4}
