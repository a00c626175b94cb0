"""The shipped functions, designs and noises, and the draws that they make."""

from pathlib import Path

import numpy as np
import pytest
import pywt
from scipy import signal, stats

from smoothbench.study import StudyError, plugins
from smoothbench.study.plan import Choice, Recipe
from smoothbench.study.simulation import GRID
from smoothbench.study.simulation.draws import Sampler

ROOT = Path(__file__).parents[2]
ADDITIVE = ["gaussian", "student_t", "outliers", "heteroscedastic", "ar1"]
SINE = Choice("functions/sine.py", {})


def sampler(noise="gaussian", design="grid", n=200_000, seed=1, root=ROOT, recipe=(), **options):
    choices = Choice(f"noises/{noise}.py", options), Choice(f"designs/{design}.py", {})
    return Sampler(root, Recipe(seed, SINE, n, 4.0, None, *choices)._replace(**dict(recipe)))


def noise_of(scenario, replicate=1):
    draw = scenario.replicate(replicate)
    return (draw["y"] - draw["truth"]) / draw["sigma"]


def shipped(file):
    return plugins.load(ROOT, ROOT / file)


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "HeaviSine", "Doppler"])
def test_functions_match_pywavelets(name):
    x = np.arange(1, 1024) / 1024
    ours = shipped(f"functions/{name.lower()}.py").f(x)
    np.testing.assert_allclose(ours, pywt.data.demo_signal(name, 1024)[:-1], atol=1e-12)


def test_the_mexican_hat_is_a_line_and_a_normal_density():
    x = np.linspace(0, 1, 101)
    ours = shipped("functions/mexican_hat.py").f(x, area=0.8, sd=0.04)
    np.testing.assert_allclose(ours, -1 + 1.5 * x + 0.8 * stats.norm.pdf(x, 0.6, 0.04))


@pytest.mark.parametrize("kind", ADDITIVE)
def test_every_noise_has_the_stated_level(kind):
    problem = sampler(kind)
    assert problem.replicate(1)["sigma"] == pytest.approx(np.sqrt(0.5) / 4)
    assert np.mean(noise_of(problem)) == pytest.approx(0, abs=0.015)
    assert np.var(noise_of(problem)) == pytest.approx(1, abs=0.03)


def test_each_noise_has_its_shape():
    t = noise_of(sampler("student_t", df=3)) * np.sqrt(3)
    assert stats.kstest(t, stats.t(3).cdf).pvalue > 0.001
    mixed = noise_of(sampler("outliers")) * np.sqrt(0.95 + 0.05 * 25)
    mixture = lambda v: 0.95 * stats.norm.cdf(v) + 0.05 * stats.norm.cdf(v / 5)  # noqa: E731
    assert stats.kstest(mixed, mixture).pvalue > 0.001
    left, right = noise_of(sampler("heteroscedastic", ratio=9)).reshape(2, -1).std(axis=1)
    assert right / left == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize(("n", "rho"), [(5, 0.5), (64, -0.9), (1000, 0.999)])
def test_ar1_is_the_recursion(n, rho):
    shocks = np.random.default_rng(0).standard_normal(n)
    shocks[1:] *= np.sqrt(1 - rho**2)
    ours = shipped("noises/ar1.py").draw(np.random.default_rng(0), shocks, 0, 1, rho)
    np.testing.assert_allclose(ours, signal.lfilter([1], [1, -rho], shocks), atol=1e-12)


def test_designs():
    kinds = "grid", "right_grid", "endpoints", "uniform", "clustered", "gapped"
    x = {kind: sampler(design=kind, n=5000).replicate(1)["x"] for kind in kinds}
    np.testing.assert_array_equal(x["right_grid"], np.arange(1, 5001) / 5000)
    np.testing.assert_allclose(x["endpoints"], np.arange(5000) / 4999, atol=1e-15)
    assert all(v[0] >= 0 and v[-1] <= 1 and (np.diff(v) > 0).all() for v in x.values())
    np.testing.assert_array_equal(x["grid"], (np.arange(1, 5001) - 0.5) / 5000)
    assert stats.kstest(x["uniform"], "uniform").pvalue > 0.001
    assert not ((x["gapped"] > 0.4) & (x["gapped"] < 0.5)).any()
    assert np.mean(np.abs(x["clustered"] * 5 % 1 - 0.5) < 0.25) == pytest.approx(0.9, abs=0.02)


def test_replicates_scenarios_and_seeds_draw_independently():
    one = sampler()
    others = [noise_of(one, 2), noise_of(sampler(seed=2)), noise_of(sampler(design="uniform"))]
    assert np.abs(np.corrcoef(noise_of(one), others)[0, 1:]).max() < 0.01


@pytest.mark.parametrize(
    ("noise", "variance"), [("poisson", lambda p: p), ("bernoulli", lambda p: p - p**2)]
)
def test_counts_and_successes_have_the_mean_and_set_the_level(noise, variance):
    line = Choice("functions/mexican_hat.py", {"intercept": 0.1, "slope": 0.7, "area": 0})
    draw = sampler(noise, recipe={"function": line, "snr": None}).replicate(1)
    y, truth = (draw[name].reshape(4, -1) for name in ("y", "truth"))
    assert (y == y.round()).all() and (y.max() == 1) == (noise == "bernoulli")
    np.testing.assert_allclose(y.mean(axis=1), truth.mean(axis=1), atol=0.015)
    np.testing.assert_allclose(
        ((y - truth) ** 2).mean(axis=1), variance(truth).mean(axis=1), rtol=0.04
    )
    assert draw["sigma"] ** 2 == pytest.approx(variance(truth).mean())


@pytest.mark.parametrize(("match", "power"), [("variance", 2), ("sd", 1)])
def test_any_function_can_give_the_variance(match, power):
    line = {"intercept": 0.1, "slope": 2, "area": 0}
    scenario = sampler("variance_function", function="mexican_hat", options=line, match=match)
    draw = scenario.replicate(1)
    sd = np.sqrt(draw["variance"]) / draw["sigma"]
    assert np.mean(sd**power) == pytest.approx(1) and np.ptp(sd**2 / (0.1 + 2 * draw["x"])) < 1e-12
    assert stats.kstest(noise_of(scenario) / sd, "norm").pvalue > 0.001


@pytest.mark.parametrize(
    ("noise", "options", "expected"),
    [
        ("ar1", {"rho": 1}, "noises/ar1.py: .* rho between -1 and 1"),
        ("student_t", {"nu": 3}, "no option 'nu'; it has df"),
        ("poisson", {}, "mean cannot be negative"),
        ("bernoulli", {}, "a probability lies in"),
        ("variance_function", {"function": "sine"}, "variance must be positive"),
        ("variance_function", {"function": "nope"}, "no file nope.py"),
    ],
)
def test_a_noise_refuses_what_it_cannot_draw(noise, options, expected):
    with pytest.raises(StudyError, match=expected):
        sampler(noise, n=50, **options)


def test_a_random_design_is_redrawn_at_one_level_unless_it_is_told_not_to():
    one, two = map(sampler(design="uniform", n=50).replicate, (1, 2))
    assert not np.isin(one["x"], two["x"]).any()
    assert one["sigma"] == two["sigma"] == pytest.approx(np.sqrt(0.5) / 4)
    one, two = map(sampler(design="uniform", n=50, recipe={"redraw": False}).replicate, (1, 2))
    np.testing.assert_array_equal(one["x"], two["x"])


def test_a_design_that_spawns_a_generator_is_random_and_noise_alone_is_refused(study):
    study.write("designs/own.py", "def draw(rng, n):\n    return rng.spawn(1)[0].random(n)")
    assert sampler(design="own", n=9, root=study.root).facts()["redrawn"]
    study.write("noises/bare.py", "def draw(rng, x, truth, sigma):\n    return rng.normal(0 * x)")
    with pytest.raises(StudyError, match=r"noises/bare\.py: y does not depend on truth"):
        sampler("bare", n=9, root=study.root)


def test_the_truth_on_a_domain_at_random_and_off_the_design(study):
    study.write("functions/square.py", "def f(x, rng):\n    return rng.normal() * x**2")
    study.write("functions/walk.py", "def f(x, rng):\n    return rng.normal(size=len(x)).cumsum()")
    recipe = {"function": Choice("functions/square.py", {}), "domain": (-1.0, 3.0)}
    one, two = map(
        sampler(design="endpoints", n=9, root=study.root, recipe=recipe).replicate, (1, 2)
    )
    assert one["truth"][0] != two["truth"][0] and one["snr"] == two["snr"] == pytest.approx(4)
    for draw in one, two:
        scale, grid = draw["truth"][0], 4 * GRID - 1
        np.testing.assert_allclose(draw["truth"], scale * np.linspace(-1, 3, 9) ** 2)
        np.testing.assert_allclose(draw["truth_grid"], scale * grid**2)
        np.testing.assert_allclose(draw["truth_derivative"], 2 * scale * grid, atol=1e-7)
    recipe = {"function": Choice("functions/walk.py", {})}
    assert "truth_grid" not in sampler(n=9, root=study.root, recipe=recipe).replicate(1)
