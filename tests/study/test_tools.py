"""init, new, check and replay, and the example in the docs."""

import shutil
from pathlib import Path

import pytest

from smoothbench.study.results import Results

ROOT = Path(__file__).parents[2]
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def test_the_documented_example_is_checked_run_and_replayed(study):
    example = (ROOT / "docs/running_mean.py").read_text()
    assert example in (ROOT / "docs/add-your-method.md").read_text()
    study.write("methods/running_mean.py", example)
    code, text = study.cli("check", "methods/running_mean.py", "--options", "{widest: 0.3}")
    assert code == 0, text

    narrow = {"name": "narrow", "plugin": "running_mean", "options": {"widest": 0.02}}
    study.configure(sample_sizes=[200], exhibits={"extra": {"methods": [narrow], "replicates": 2}})
    assert "4 of 4 fits ok" in study.run()
    results = Results(study.results)
    assert results.summary.mse[0] < 0.3 * results.summary.sigma[0] ** 2 and len(results.paths) > 10
    assert list(results.exhibits["extra"].examples.y) == list(results.examples.y)
    assert {"methods/running_mean.py", "functions/sine.py"} <= results.provenance["code"].keys()
    assert results.provenance["machines"] and results.provenance["seed"] == 2017

    row = study.table("fits").iloc[2]
    first_line = study.cli("replay", "running_mean", row.scenario, "3")[1].splitlines()[0]
    assert float(first_line.removeprefix("mse: ")) == pytest.approx(row.mse, rel=1e-13)
    assert "did you mean" in study.cli("replay", "running_mean", "sine-n200-snr3-grid", "3")[1]
    study.edit("methods/running_mean.py", "count = end", "count = ennd")
    code, text = study.cli("replay", "narrow", row.scenario, "--exhibit", "extra")
    assert code == 1 and "Traceback" in text and "ennd" in text


@pytest.mark.parametrize(
    ("kind", "name", "file"),
    [
        ("method", "mine", "methods/mine.py"),
        ("function", "mine", "functions/mine.py"),
        ("design", "mine", "designs/mine.py"),
        ("noise", "mine", "noises/mine.py"),
        ("measure", "mine", "measures/mine.py"),
        pytest.param("method", "mine.R", "methods/mine.R", marks=needs_r),
    ],
)
def test_a_new_plugin_passes_the_check_and_is_never_overwritten(study, kind, name, file):
    assert study.cli("new", kind, name)[0] == 0
    code, text = study.cli("check", file)
    assert code == 0 and text.startswith("ok"), text
    assert study.cli("new", kind, "mine") == (1, f"smoothbench: {file} exists already\n")


def test_init_overwrites_nothing(study):
    before = (study.root / "config/config.yaml").read_text()
    code, text = study.cli("init", ".")
    assert code == 1 and "exists already" in text
    assert (study.root / "config/config.yaml").read_text() == before


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def smooth(x, y): return y", "must define fit(x, y)"),
        ("def fit(y): return y", "cannot call fit(x, y)"),
        ("def fit(x, y, span): return y", "missing a required argument: 'span'"),
        ("def fit(x, y): return y[1:]", "shape (127,) for its fitted values; expected 128"),
        ("def fit(x, y):\n    while True: pass", "timeout"),
        ("def path(x, y): yield y", "needs its df"),
        ("def prepare(x): return 3", "prepare must return an object"),
        (
            "import os\ndef fit(x, y): return y + os.urandom(8)[0] + sum(os.urandom(999))",
            "two different fits",
        ),
        ("def fit(x, y): return y / (x[1] - x[0])", "tied x, as in real data: non_finite"),
    ],
)
def test_check_says_what_is_wrong(study, source, expected):
    study.write("methods/m.py", source)
    code, text = study.cli("check", "methods/m.py", "--timeout", "0.5")
    assert code == 1 and expected in text and "Traceback" not in text, text


@pytest.mark.parametrize("file", sorted(ROOT.glob("methods/[!_]*.py")), ids=lambda file: file.stem)
def test_the_shipped_methods_meet_the_contract(study, file):
    code, text = study.cli("check", file)
    assert code == 0, text


@pytest.mark.parametrize(
    ("file", "source", "expected"),
    [
        ("designs/d.py", "def draw(rng, n): return rng.normal(size=n)", "x must lie in [0, 1]"),
        ("designs/d.py", "def points(n): pass", "it must define draw"),
        ("noises/e.py", "def draw(rng, x): return x", "takes 2 positional arguments but 4"),
        ("noises/e.py", "def draw(rng, x, truth, sigma): truth + 1", "got None"),
        (
            "noises/e.py",
            "def draw(rng, x, truth, sigma): return x + rng.normal()",
            "depend on truth",
        ),
        (
            "noises/e.py",
            "from numpy.random import normal\ndef draw(rng, x, truth, sigma): return normal(truth)",
            "take random numbers from an argument rng",
        ),
        ("measures/m.py", "def measure(fit, truth): return 1", "cannot take 'fit'; it may take x,"),
        ("measures/m.py", "def measure(fitted): return fitted", "one number; got shape (128,)"),
        ("measures/m.py", "\n#\ndef measure(df): return df.nope", "(measures/m.py, line 2)"),
        ("functions/f.py", "def f(x):\n    while True: pass", "stopped after 1 s"),
    ],
)
def test_check_names_the_file_and_the_cause_for_every_kind(study, file, source, expected):
    study.write(file, source)
    code, text = study.cli("check", file, "--timeout", "1")
    assert code == 1 and f"{file}: " in text and expected in text and "Traceback" not in text, text
