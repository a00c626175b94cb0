"""Failures are data, and a broken plugin stops the run."""

import shlex
import shutil

import numpy as np
import psutil
import pytest

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
# Goes wrong on some draws only, so that the fits after a failure are tested too.
SOMETIMES = "({}) if int(1e6 * y[0]) % 2 else 0.5 * y"
KINDS = {
    "raises": ("1 / 0", "error"),
    "exits": ("sys.exit(0)", "error"),
    "short": ("y[1:]", "wrong_shape"),
    "column": ("y[:, None]", "wrong_shape"),
    "nothing": ("None", "wrong_shape"),
    "nans": ("y * np.nan", "non_finite"),
    "huge": ("y * 1e200", "non_finite"),
    "segfault": ("ctypes.string_at(0)", "crash"),
    "vanishes": ("os._exit(0)", "crash"),
    "native_hang": ("ctypes.PyDLL(None).sleep(600)", "timeout"),  # holds the GIL
    "disagrees": ("throw(SolverDisagreement('far apart'))", "disagreement"),
    "declines": ("throw(NotApplicable('n must be odd'))", "not_applicable"),
}
TOP = """
import ctypes, os, sys
from smoothbench.fit import NotApplicable, SolverDisagreement
def throw(error):
    raise error
"""


def test_each_kind_of_failure_is_a_row_and_the_study_goes_on(study):
    actions = ", ".join(f"{name!r}: lambda: {action}" for name, (action, _) in KINDS.items())
    study.method("bad", SOMETIMES.format(f"{{{actions}}}[kind]()"), TOP, "kind")
    entries = [{"name": name, "plugin": "bad", "options": {"kind": name}} for name in KINDS]
    study.method("good")
    study.method("probe", "np.full(len(y), 1e3 * (int(1e6 * y[0]) % 2))")
    study.configure(timeout=1, replicates=5, methods=["good", "probe", *entries])
    output = study.run()

    fits = dict(list(study.table("fits").groupby("method")))
    bad = (fits["probe"].mse > 1e5).to_numpy()
    assert bad[:-1].any() and not bad[np.argmax(bad) :].all()
    summary = study.table("summary").set_index("method")
    for name, (_, status) in KINDS.items():
        assert list(fits[name].status) == list(np.where(bad, status, "ok")), name
        np.testing.assert_array_equal(fits[name].mse, np.where(bad, np.nan, fits["good"].mse))
        assert summary.failures[name] == (0 if name == "declines" else bad.sum())
    assert f"{11 * bad.sum()} failed, {bad.sum()} not applicable" in output
    assert "ZeroDivisionError: division by zero (methods/bad.py, line 11)" in output
    assert "segfault on sine-n32-snr3-gaussian-grid" in output
    assert "Traceback" in next(study.results.glob("logs/bad-1.log")).read_text()

    advice = next(line for line in output.splitlines() if line.startswith("To debug"))
    code, text = study.cli(*shlex.split(advice.partition("smoothbench ")[2]))
    assert code == 1 and "ZeroDivisionError" in text


def test_more_time_reruns_only_the_batches_that_ran_out_of_it(study):
    study.method("slow", "time.sleep(0.6) or y", "import time")
    study.method("quick")
    study.configure(timeout=0.3, replicates=1)
    study.run()
    assert list(study.table("fits").status) == ["ok", "timeout"]
    study.configure(timeout=30)
    assert study.fits_made() == {"slow": 1}
    assert list(study.table("fits").status) == ["ok", "ok"]


def test_a_method_that_overwrites_its_input_harms_no_fit(study):
    study.method("clean", "0.5 * y + x")
    study.method("vandal", "(0.5 * y + x, y.fill(0), x.fill(0))[0]")
    study.run()
    mse = study.table("fits").pivot(index="replicate", columns="method", values="mse")
    assert list(mse.clean) == list(mse.vandal)


def test_imports_and_compilation_are_neither_timed_nor_timed_out(study):
    study.write(
        "methods/_slow.py",
        "import time\nend = time.process_time() + 0.7\nwhile time.process_time() < end: pass",
    )
    study.write("methods/lazy.py", "def fit(x, y):\n    import methods._slow\n    return y")
    study.method("jitted", "half(y)", "import numba\nhalf = numba.njit(lambda y: np.sort(y) / 2)")
    study.method("busy", "[y for _ in range(2_000_000)][0]")
    study.configure(timeout=0.6, replicates=1)
    study.run()
    fits = study.table("fits").set_index("method")
    assert set(fits.status) == {"ok"}
    assert max(fits.cpu_seconds["lazy"], fits.cpu_seconds["jitted"]) < 0.1
    assert fits.cpu_seconds["busy"] > 0.005


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("methods/bad.py", "x = 1\ndef fit(x, y:\n", "methods/bad.py, line 2"),
        ("methods/bad.py", "\n\nx = 1\nimport no_such_package", "methods/bad.py, line 2"),
        (
            "methods/bad.py",
            "import os\nos._exit(3)",
            "bad.py cannot be imported: the process exited",
        ),
        ("functions/sine.py", "def f(x):\n    return x[1:]", "one finite number for each x"),
        (
            "functions/sine.py",
            "def f(x):\n    while True: pass",
            "noises/gaussian.py: stopped after 1 s",
        ),
        (
            "methods/bad.py",
            "from smoothbench.study import StudyError\n"
            "def prepare(x):\n    raise StudyError(f'n = {len(x)} is too large')",
            "methods/bad.py: n = 32 is too large",
        ),
        ("methods/good.yaml", "dependencies: [numpy]", "methods/good.yaml. Add --sdm conda"),
        pytest.param("methods/bad.R", "a <- 1\nlibrary(nope)", "bad.R, line 2", marks=needs_r),
    ],
)
def test_a_broken_plugin_stops_the_run_before_any_fit(study, file, text, expected):
    study.method("good")
    study.write(file, text)
    study.configure(timeout=1)
    output = study.run(succeeds=False)
    assert expected in output and "Traceback" not in output and "Error in rule" not in output
    assert study.calls() == {}


@needs_r
def test_methods_in_r(study):
    study.method("python", "np.polynomial.Polynomial.fit(x, y, 3)(x)")
    study.write(
        "methods/in_r.R",
        """
        source("methods/_degree.R")
        fit <- function(x, y, mode = "fit", all.knots = FALSE) {
          cat("in_r_", Sys.getpid(), "\\n", sep = "", file = "calls.log", append = TRUE)
          if (trunc(1e6 * y[1]) %% 2) switch(mode,
            error = stop("no good"), short = return(y[-1]), text = return("a"),
            nans = return(y * NA), crash = tools::pskill(Sys.getpid(), 9), hang = repeat NULL,
            no = not_applicable("never"))
          if (mode == "random") return(y + rnorm(length(y)))
          list(fitted = fitted(lm(y ~ poly(x, degree))), df = degree + 1)
        }
        path <- function(x, y)
          lapply(1:6, function(d) list(fitted = fitted(lm(y ~ poly(x, d))), df = d + 1))
        """,
    )
    study.write("methods/_degree.R", "degree <- 3")
    kinds = {"error": "error", "short": "wrong_shape", "text": "wrong_shape", "nans": "non_finite"}
    kinds |= {"crash": "crash", "hang": "timeout", "no": "not_applicable"}
    modes = [{"name": m, "plugin": "in_r", "options": {"mode": m}} for m in [*kinds, "random"]]
    study.configure(methods=["all", *modes], timeout=1, options={"in_r": {"all.knots": True}})
    study.run()
    fits = dict(list(study.table("fits").groupby("method")))
    np.testing.assert_allclose(fits["in_r"].mse, fits["python"].mse, rtol=1e-10)
    assert set(fits["in_r"].df) == {4} and (fits["in_r"].mse_oracle < fits["in_r"].mse).all()
    for mode, status in kinds.items():
        assert set(fits[mode].status) == {"ok", status}
    assert "no good (methods/in_r.R)" in set(fits["error"].message)
    for pid in (int(name[5:]) for name in study.calls() if name != "python"):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"

    study.configure(methods=["in_r", "python", modes[-1]])
    study.edit("methods/_degree.R", "3", "4")
    assert list(study.fits_made().values()) == [8]  # in one R process, and no Python fit
    again = study.table("fits").set_index("method")
    assert set(again.df["in_r"]) == {5} and list(again.mse["random"]) == list(fits["random"].mse)


def test_a_fit_that_lacked_memory_disk_or_something_to_load_is_tried_again(study):
    limit = "resource.setrlimit(resource.RLIMIT_AS, (int(os.environ['LIMIT']), -1))"
    study.method("hungry", f"{limit} or np.empty(2**29).ndim * y", "import os, resource")
    study.method(
        "writer", "print(1, file=open(os.environ['DISK'], 'w'), flush=True) or y", "import os"
    )
    study.method("x_package", "__import__('late') and y")
    study.method("x_program", "subprocess.call('late') or y", "import subprocess")
    study.method("wrong", "1 / 0")
    extra = study.root.with_name("extra")
    study.env |= {"PYTHONPATH": str(extra), "PATH": f"{study.env['PATH']}:{extra}"}
    study.env |= {"LIMIT": str(2**31), "DISK": "/dev/full"}
    assert "0 of 20 fits ok" in study.run()
    study.write(extra / "late.py", "")
    (extra / "late").symlink_to(shutil.which("true"))
    study.env |= {"LIMIT": "-1", "DISK": "/dev/null"}
    assert study.fits_made() == dict.fromkeys(["hungry", "writer", "x_package", "x_program"], 4)
    assert list(study.table("summary").ok) == [4, 4, 0, 4, 4]


def test_forks_floods_and_helpers(study):
    """A forked child cannot answer for its parent, a log is bounded, and workers' time counts."""
    study.method("plain")
    study.method("forks", "(os.wait() if os.fork() else sys.exit()) and 0.5 * y", "import os, sys")
    study.method("loud", "print('x' * 20_000_000) or 0.5 * y")
    study.write(
        "methods/pooled.py",
        """
        import time
        from concurrent.futures import ProcessPoolExecutor
        pools = []
        def spin(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end: pass
        def fit(x, y):
            if not pools:  # one that outlives the fit, as joblib's does
                pools.append(ProcessPoolExecutor(2))
            list(pools[0].map(spin, [0.03, 0.03]))
            return 0.5 * y
        """,
    )
    study.run()
    fits = study.table("fits").pivot(index="replicate", columns="method")
    assert (fits.mse.to_numpy() == fits.mse[["plain"]].to_numpy()).all()
    assert (study.results / "logs/loud-1.log").stat().st_size <= 2**20
    assert fits.cpu_seconds.pooled.between(0.06, 0.2).all()


@needs_r
def test_a_quick_fit_in_r_has_its_time_and_may_be_given_sigma(study):
    study.write("methods/quick.R", "fit <- function(x, y, sigma) list(fitted = y, lam = sigma)")
    study.configure(replicates=20)
    study.run()
    fits = study.table("fits")
    assert (fits.lam == fits.sigma).all()
    assert (fits.cpu_seconds > 0).all() and fits.cpu_seconds.median() < 0.001
