from pathlib import Path

import numpy as np
import pytest
import pywt
from scipy import signal, stats

from smoothbench.study import scenarios
from smoothbench.study.scenarios import Choice, Scenario

ROOT = Path(__file__).parents[2]


def simulate(noise="gaussian", design="grid", n=200_000, seed=1, **options):
    choices = [Choice(noise, scenarios.full_options(noise, options))]
    choices.append(Choice(design, scenarios.full_options(design, {})))
    return Scenario(seed, Choice("sine", {}), n, 4.0, None, *choices).realise(ROOT)


def noise_of(problem, replicate=1):
    return (problem.data(replicate)[1] - problem.truth) / problem.sigma


@pytest.mark.parametrize("name", ["Blocks", "Bumps", "HeaviSine", "Doppler"])
def test_functions_match_pywavelets(name):
    x = np.arange(1, 1024) / 1024
    ours = scenarios.true_values(ROOT, Choice(name.lower(), {}), x)
    np.testing.assert_allclose(ours, pywt.data.demo_signal(name, 1024)[:-1], atol=1e-12)


def test_the_mexican_hat_is_a_line_and_a_normal_density():
    x = np.linspace(0, 1, 101)
    ours = scenarios.true_values(ROOT, Choice("mexican_hat", {"area": 0.8, "sd": 0.04}), x)
    np.testing.assert_allclose(ours, -1 + 1.5 * x + 0.8 * stats.norm.pdf(x, 0.6, 0.04))


@pytest.mark.parametrize("kind", scenarios.NOISES)
def test_every_noise_has_the_stated_level(kind):
    problem = simulate(kind)
    assert problem.sigma == pytest.approx(np.sqrt(0.5) / 4)
    assert np.mean(noise_of(problem)) == pytest.approx(0, abs=0.015)
    assert np.var(noise_of(problem)) == pytest.approx(1, abs=0.03)


def test_each_noise_has_its_shape():
    t = noise_of(simulate("student_t", df=3)) * np.sqrt(3)
    assert stats.kstest(t, stats.t(3).cdf).pvalue > 0.001
    mixed = noise_of(simulate("outliers")) * np.sqrt(0.95 + 0.05 * 25)
    mixture = lambda v: 0.95 * stats.norm.cdf(v) + 0.05 * stats.norm.cdf(v / 5)  # noqa: E731
    assert stats.kstest(mixed, mixture).pvalue > 0.001
    left, right = noise_of(simulate("heteroscedastic", ratio=9)).reshape(2, -1).std(axis=1)
    assert right / left == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize(("n", "rho"), [(5, 0.5), (64, -0.9), (1000, 0.999)])
def test_ar1_is_the_recursion(n, rho):
    shocks = np.random.default_rng(0).standard_normal(n)
    shocks[1:] *= np.sqrt(1 - rho**2)
    ours = scenarios.ar1(np.random.default_rng(0), n, rho)
    np.testing.assert_allclose(ours, signal.lfilter([1], [1, -rho], shocks), atol=1e-12)


def test_designs():
    x = {kind: simulate(design=kind, n=5000).x for kind in scenarios.DESIGNS}
    assert all(v[0] > 0 and v[-1] < 1 and (np.diff(v) > 0).all() for v in x.values())
    np.testing.assert_array_equal(x["grid"], (np.arange(1, 5001) - 0.5) / 5000)
    assert stats.kstest(x["uniform"], "uniform").pvalue > 0.001
    assert not ((x["gapped"] > 0.4) & (x["gapped"] < 0.5)).any()
    assert np.mean(np.abs(x["clustered"] * 5 % 1 - 0.5) < 0.25) == pytest.approx(0.9, abs=0.02)


def test_replicates_scenarios_and_seeds_draw_independently():
    one = simulate()
    others = [noise_of(one, 2), noise_of(simulate(seed=2)), noise_of(simulate(design="uniform"))]
    assert np.abs(np.corrcoef(noise_of(one), others)[0, 1:]).max() < 0.01
