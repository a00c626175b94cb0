from pathlib import Path

import numpy as np
import pytest
from scipy import linalg, special

from smoothbench import NotApplicable, TrendFilter
from smoothbench.study import plugins

ROOT = Path(__file__).parents[2]
NAMES = ["wavelet", "loess", "gaussian_process", "trend_filter_auto"]
LIBRARIES = {"loess": "skmisc", "gaussian_process": "celerite2"}
RNG = np.random.default_rng(6)
X = np.linspace(0, 1, 150)
UNEVEN = np.sort(RNG.uniform(size=150))
NOISE = RNG.normal(0, 0.2, 150)


def load(name):
    pytest.importorskip(LIBRARIES.get(name, "numpy"))
    return plugins.load(ROOT, plugins.available(ROOT, "methods")[name])


def fit(name, x, y, **options):
    module = load(name)
    if hasattr(module, "prepare"):
        return module.prepare(x, **options).fit(y)
    return module.fit(x, y, **options)


@pytest.mark.parametrize("name", NAMES)
def test_removes_most_noise_whatever_the_units(name):
    truth = np.sin(6 * X) + 2 * X
    fitted = fit(name, X, truth + NOISE).fitted
    assert np.mean((fitted - truth) ** 2) < 0.2 * NOISE.var()
    rescaled = fit(name, 1e3 * X + 5e4, 1e-6 * (truth + NOISE) + 3).fitted
    np.testing.assert_allclose((rescaled - 3) * 1e6, fitted, atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_keeps_a_constant(name):
    np.testing.assert_allclose(fit(name, X, np.full(150, 2.5)).fitted, 2.5)


@pytest.mark.parametrize("name", NAMES[1:])
def test_tied_x_share_a_value(name):
    x = np.repeat(X[::5], 5)
    fitted = fit(name, x, np.sin(6 * x) + NOISE).fitted.reshape(-1, 5)
    assert np.ptp(fitted, axis=1).max() < 1e-6
    assert np.mean((fitted[:, 0] - np.sin(6 * X[::5])) ** 2) < 0.3 * NOISE.var()


@pytest.mark.parametrize(
    ("signal", "published"), [("doppler", 10.93), ("blocks", 30.12), ("bumps", 27.45)]
)
def test_wavelet_matches_the_published_row(signal, published):
    """Means of the results stored with SMASH, by Xing, Carbonetto and Stephens."""
    x = np.arange(1, 1025) / 1024
    f = plugins.load(ROOT, ROOT / "functions" / f"{signal}.py").f(x)
    f = (1 + 0.594 * f) / 5 if signal == "bumps" else 0.2 + 0.6 * (f - f.min()) / np.ptp(f)
    method = load("wavelet").prepare(x)
    draws = f + f.std() / 3 * np.random.default_rng(0).normal(size=(100, 1024))
    score = np.mean([1e4 * np.sum((method.fit(y).fitted - f) ** 2) / np.sum(f**2) for y in draws])
    assert score == pytest.approx(published, rel=0.1)


def test_wavelet_commutes_with_shifts():
    y = np.where(np.abs(np.arange(128) - 64) < 20, 3.0, 0.0) + NOISE[:128]
    plain, shifted = (fit("wavelet", X[:128], np.roll(y, k), wavelet="haar") for k in (0, 3))
    np.testing.assert_allclose(np.roll(plain.fitted, 3), shifted.fitted, atol=1e-12)


def test_wavelet_does_not_apply_to_uneven_x():
    with pytest.raises(NotApplicable, match="equally spaced"):
        fit("wavelet", UNEVEN, NOISE)


def test_loess_is_tricube_regression_at_the_span_of_least_gcv():
    y = np.sin(9 * UNEVEN) + NOISE

    def hat(span):
        for centre in UNEVEN:
            distance = np.abs(UNEVEN - centre)
            root = (
                np.clip(1 - (distance / np.sort(distance)[int(150 * span) - 1]) ** 3, 0, 1) ** 1.5
            )
            yield np.linalg.pinv(root[:, None] * np.vander(UNEVEN - centre, 3))[-1] * root

    method = load("loess").prepare(UNEVEN)
    hats = [np.array(list(hat(each.lam))) for each in method.path(y)]
    best = min(hats, key=lambda h: np.sum((y - h @ y) ** 2) / (150 - np.trace(h)) ** 2)
    np.testing.assert_allclose(method.fit(y).fitted, best @ y, atol=1e-8)
    assert method.fit(y).df == pytest.approx(np.trace(best))


def dense_process(y, nu, length, noise):
    """Deviance, posterior mean and leverages, from the Bessel form of the Matern kernel."""
    r = np.sqrt(2 * nu) * np.abs(UNEVEN[:, None] - UNEVEN) / length + 1e-12
    kernel = 2 ** (1 - nu) / special.gamma(nu) * r**nu * special.kv(nu, r)
    inverse, centred = linalg.inv(kernel + noise * np.eye(150)), y - y.mean()
    deviance = 150 * np.log(centred @ inverse @ centred) - np.linalg.slogdet(inverse)[1]
    hat = kernel @ inverse @ (np.eye(150) - 1 / 150) + 1 / 150
    return deviance, hat @ y, np.diag(hat)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 3.5])
def test_gaussian_process_matches_dense_algebra_at_the_likelihood_peak(nu):
    y = np.sin(12 * UNEVEN) + NOISE
    result = fit("gaussian_process", UNEVEN, y, smoothness=[nu])
    length, noise = result.settings["length"], result.lam
    deviance, mean, leverages = dense_process(y, nu, length, noise)
    np.testing.assert_allclose(result.fitted, mean, atol=3e-3)
    np.testing.assert_allclose(result.se, result.sigma * np.sqrt(leverages), rtol=0.02)
    assert result.df == pytest.approx(leverages.sum(), rel=0.01)
    for a, b in [(1.2, 1), (0.8, 1), (1, 1.2), (1, 0.8)]:
        assert dense_process(y, nu, a * length, b * noise)[0] > deviance


@pytest.mark.parametrize("sigma", [1e-2, 1e-4])
def test_gaussian_process_copes_with_very_little_noise(sigma):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(size=1000))
    result = fit("gaussian_process", x, 3 * x + rng.normal(0, sigma, 1000))
    assert np.mean((result.fitted - 3 * x) ** 2) < 0.1 * sigma**2
    assert 2 <= result.df < 200


def test_gaussian_process_picks_a_rough_kernel_for_a_rough_curve():
    walk = np.cumsum(NOISE)
    assert fit("gaussian_process", X, walk + NOISE[::-1] / 4).settings["smoothness"] == 0.5
    assert fit("gaussian_process", X, np.sin(12 * X) + NOISE).settings["smoothness"] > 2


@pytest.mark.parametrize(
    ("truth", "degrees"),
    [
        (3.0 * (X * 4 // 1 % 2), {0}),
        (20 * np.abs(X * 2 % 1 - 0.5), {1}),
        (20 * np.sin(9 * X), {2, 3}),
    ],
)
def test_trend_filter_picks_the_degree_of_the_signal(truth, degrees):
    result = fit("trend_filter_auto", X, truth + NOISE)
    assert result.settings["degree"] in degrees
    alone = TrendFilter(X, result.settings["degree"]).fit(truth + NOISE)
    np.testing.assert_array_equal(result.fitted, alone.fitted)
