"""The extended and published studies, and the page that leads a newcomer to one."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from smoothbench.commands.init import init
from smoothbench.reporting import Study
from smoothbench.study import plugins
from smoothbench.study.config import load

ROOT = Path(__file__).parents[2]


def function_of(entry):
    module = plugins.load(ROOT, plugins.available(ROOT, "functions")[entry.plugin])
    return lambda x: module.f(np.asarray(x, float), **entry.options)


def test_the_extended_studies_enter_every_competitor_with_its_default_tuning():
    configs = [load(ROOT, [path]) for path in ROOT.glob("config/extended*.yaml")]
    methods = [method for config in configs for method in config.methods]
    assert {method.plugin for method in methods} == set(plugins.available(ROOT, "methods"))
    assert not any("criterion" in method.options for method in methods)
    assert configs[0].seed == configs[1].seed  # so that they share draws


def test_the_examples_of_dimatteo_have_the_stated_snr():
    scenarios = load(ROOT, [ROOT / "config/published/dimatteo2001.yaml"]).scenarios
    for scenario in scenarios:
        truth = function_of(scenario.function)(np.linspace(*scenario.domain, scenario.n))
        assert truth.std() / scenario.sigma == pytest.approx(3, abs=0.2)
    # From R: ns(c(0, 0.5, 1), knots = knots, intercept = TRUE) %*% coefficients
    from_r = {0: [-0.7306, 7.4431, 7.8919], 2: [-1.6894, 2.1839, 1.4286]}
    for place, values in from_r.items():
        truth = function_of(scenarios[place].function)([0, 0.5, 1])
        np.testing.assert_allclose(truth, values, atol=1e-4)


def test_the_signals_of_smash_span_the_stated_ranges():
    x = np.arange(1, 1025) / 1024
    for scenario in load(ROOT, [ROOT / "config/published/smash.yaml"]).scenarios:
        truth, level = function_of(scenario.function)(x), scenario.function.name.split("_")[1]
        ends = {"low": (0.01, 3), "middle": (1 / 8, 8), "high": (1 / 128, 128)}
        expected = pytest.approx(ends.get(level, (0.2, 0.8)), rel=0.03, abs=1e-3)
        assert (truth.min(), truth.max()) == expected


@pytest.mark.parametrize("name", ["dimatteo2001", "smash"])
def test_each_scenario_has_a_published_value_and_the_engine_knows_none(name):
    config = load(ROOT, [ROOT / f"config/published/{name}.yaml"])
    values = pd.read_csv(ROOT / f"config/published/{name}.csv", comment="#")
    assert config.measure in values
    if "scenario" in values:
        assert set(values["scenario"]) == {scenario.name for scenario in config.scenarios}
    else:
        listed = {(each.function.name, each.noise.name) for each in config.scenarios}
        assert set(zip(values["function"], values["noise"], strict=True)) == listed
    engine = [ROOT / "Snakefile", *(ROOT / "src/smoothbench/study").rglob("*.py")]
    assert not [file for file in engine if name[:5] in file.read_text().lower()]


@pytest.fixture(scope="module")
def walked_through(tmp_path_factory):
    """A new study, after every command of docs/add-your-method.md."""
    root = tmp_path_factory.mktemp("newcomer")
    init(root)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/add-your-method.md").read_text(), re.S)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "-e", "-c", "".join(blocks)]
    subprocess.run(command, cwd=root, env=os.environ | {"PATH": path}, check=True)
    return root


def read_published(root, text):
    (root / "config/published/mine.csv").write_text(text, encoding="utf-8")
    module = plugins.load(ROOT, ROOT / "analysis/tables/published.py")
    return module.published(Study(root, root / "results/mine"))


def test_the_commands_of_the_page_lead_to_its_table(walked_through):
    text = (walked_through / "results/mine/tables/published.md").read_text()
    assert "BARS, published" in text and "0.008" in text and "Genovese and Kass" in text
    fits = pd.read_csv(walked_through / "results/mine/fits.csv")
    means = fits.groupby("method", sort=False)["mse"].mean().to_numpy()
    last_row = next(line for line in text.splitlines() if "Ratio to BARS" in line)
    shown = [float(cell) for cell in last_row.split("|")[2:-1]]
    np.testing.assert_allclose(shown, np.r_[0.008, 0.015, means] / 0.008, rtol=0.01)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# Source\nfunction;method;mse\npeak;BARS;0.0080\n",
        "# Source\n\nfunction, n, method, mse\npeak, 101, BARS, 0.0080\n,,,\n",
    ],
)
def test_published_values_are_read_as_people_type_them(walked_through, text):
    values, measure, note = read_published(walked_through, text)
    assert (values["text"].tolist(), values["mse"].tolist()) == (["0.0080"], [0.008])
    assert (measure, note) == ("mse", "Source")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("function,method,error\npeak,BARS,1\n", "one of the study's measures"),
        ("function,method,mse\npeak,BARS,low\n", "text where a number"),
        ("function,method,mse\npeak,BARS,1\npeak,BARS,2\n", "two values"),
    ],
)
def test_a_wrong_file_of_published_values_is_named(walked_through, text, cause):
    with pytest.raises(ValueError, match=f"mine.csv .*{cause}"):
        read_published(walked_through, text)


def test_the_figure_of_range_weights_shows_ratios_of_mean_errors(walked_through):
    study = Study(walked_through, walked_through / "results/mine")
    module = plugins.load(ROOT, ROOT / "analysis/figures/range_weights.py")
    assert module.figure(study) is None  # no method here estimates a penalty
    means = study.fits.groupby("method")["mse"].mean()
    (ratio,) = module.errors(study, "adaptive_pspline", ["free_knots"])["ratio"]
    assert ratio == pytest.approx(means["free_knots"] / means["adaptive_pspline"])
