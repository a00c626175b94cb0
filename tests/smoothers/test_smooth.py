"""The parts of `smooth` against enumeration and dense algebra, and the whole on what it is for."""

from itertools import pairwise, product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from smoothbench import SmoothingSpline, smooth
from smoothbench.smoothers.ensemble import local_penalty
from smoothbench.smoothers.ensemble.blend import blend
from smoothbench.smoothers.ensemble.partition import TERMS, partition_posterior

WEIGHTS = np.linspace(0.05, 0.01, TERMS)


def piece_posterior(x, y, w, amplitude):
    """Evidence, and the first two moments times it, of one piece summed over its degrees."""
    n = len(x)
    t = (x - x[0]) / (np.ptp(x) * n / (n - 1)) if n > 1 else np.zeros(1)
    q, r = np.linalg.qr(np.sqrt(w)[:, None] * np.vander(t, TERMS, increasing=True))
    monic = q * np.diag(r) / np.sqrt(w)[:, None]
    covariance, evidence, moments = np.zeros((n, n)), 0, 0
    for degree in range(TERMS):
        if degree < n:
            scale = amplitude / 2**degree * comb(2 * degree, degree) * np.sqrt(2 * degree + 1)
            covariance += scale**2 * np.outer(monic[:, degree], monic[:, degree])
        total = covariance + np.diag(1 / w)
        chance = WEIGHTS[degree] / np.sqrt(n) * multivariate_normal(cov=total).pdf(y)
        hat = covariance @ np.linalg.inv(total)
        evidence += chance
        moments += chance * np.array([hat @ y, (hat @ y) ** 2 + np.diag(hat) / w])
    return evidence, moments


def test_partition_posterior_matches_a_sum_over_all_partitions():
    rng, n = np.random.default_rng(0), 10
    x, w = np.cumsum(rng.uniform(0.3, 2, n)), rng.uniform(2, 9, n)
    y = np.sin(x / 2) + 2.0 * (x > x[5]) + rng.normal(size=n) / np.sqrt(w)
    y -= y.mean()
    pieces = {
        (a, b): piece_posterior(x[a:b], y[a:b], w[a:b], 1.5)
        for a in range(n)
        for b in range(a + 1, n + 1)
    }
    total, moments = 0, 0
    for cuts in product([0, 1], repeat=n - 1):
        parts = [pieces[ends] for ends in pairwise([0, *(1 + np.flatnonzero(cuts)), n])]
        chance = np.prod([evidence for evidence, _ in parts])
        total += chance
        moments += chance * np.hstack([part / evidence for evidence, part in parts])
    mean, square = moments / total
    posterior = partition_posterior(x, y, w, 1.5, WEIGHTS)
    assert_allclose(posterior.mean, mean, atol=1e-8)
    assert_allclose(posterior.variance, square - mean**2, rtol=1e-6)


def test_partition_variance_is_the_divergence_even_with_starts_pruned():
    """Tweedie's identity, which is why this member needs no perturbed refits."""
    x, w = np.arange(400.0), np.full(400, 25.0)
    y = np.sin(x / 40) + (x > 250) + np.random.default_rng(1).normal(size=400) / 5
    posterior = partition_posterior(x, y, w, 1.5, WEIGHTS / 10)
    points, slopes = np.arange(3, 400, 13), []
    for i in points:
        nudged = partition_posterior(x, y + 1e-7 * (x == i), w, 1.5, WEIGHTS / 10)
        slopes.append((nudged.mean[i] - posterior.mean[i]) / 1e-7)
    assert_allclose(slopes, (posterior.variance * w)[points], rtol=0.15)


def test_penalty_update_matches_dense_algebra():
    rng, n, memories = np.random.default_rng(2), 30, local_penalty.MEMORIES
    lams, lengths = rng.uniform(1, 2, (n, 4)), rng.uniform(0.5, 1, n)
    d, variances = rng.normal(size=(n, 4)) / 2, rng.uniform(0.05, 0.45, (n, 4))
    updated = lams.copy()
    local_penalty._update(updated, lengths, d, variances, memories, np.empty(8 * n))
    for lane, memory in enumerate(memories):
        lam = lams[:, lane] * lengths
        e = 1 - lam * variances[:, lane]
        fade = np.log1p(e / (2 * memory))
        clock = 2 * np.cumsum(fade) - fade
        reach = np.exp(-np.abs(clock[:, None] - clock))
        ratio = 1.1 * (reach @ e) / (reach @ (lam * d[:, lane] ** 2))
        assert_allclose(updated[:, lane], lams[:, lane] * ratio**1.5)


def test_blend_matches_a_sum_over_all_sequences_of_members():
    rng, n, prior = np.random.default_rng(3), 6, np.array([0.5, 0.3, 0.2])
    y, w = rng.normal(size=n), rng.uniform(1, 4, n)
    fits, variances = rng.normal(size=(n, 3)), rng.uniform(0, 3, (n, 3))
    likelihoods = np.exp(-w[:, None] * ((y[:, None] - fits) ** 2 + 2 * variances) / 4)
    redraw, weights = 1 - np.exp(-w * variances.mean(axis=1) / 35), np.zeros((n, 3))
    for sequence in map(np.array, product(range(3), repeat=n)):
        moves = redraw[1:] * prior[sequence[1:]] + (1 - redraw[1:]) * (np.diff(sequence) == 0)
        chance = prior[sequence[0]] * moves.prod() * likelihoods[range(n), sequence].prod()
        weights[range(n), sequence] += chance
    weights /= weights.sum(axis=1, keepdims=True)
    mean, variance, leverage = blend(y, w, fits, variances, prior)
    assert_allclose(mean, np.sum(weights * fits, axis=1))
    assert_allclose(variance, np.sum(weights * (variances + fits**2), axis=1) - mean**2)
    assert_allclose(leverage, w * np.sum(weights * variances, axis=1))


X = np.linspace(0, 1, 600)
WAVE = np.cos(7 * X)
FEATURES = WAVE + (X > 0.3) + 2 * np.exp(-(((X - 0.7) / 0.008) ** 2))
CASES = {
    "features": (FEATURES, lambda rng: 0.2 * rng.normal(size=600), 0.4),
    "plain": (WAVE, lambda rng: 0.2 * rng.normal(size=600), 1.2),
    "uneven noise": (WAVE, lambda rng: 0.03 * 30**X * rng.normal(size=600), 1.2),
    "heavy tails": (WAVE, lambda rng: 0.1 * rng.standard_t(3, 600), 1.5),
    "skewed": (WAVE, lambda rng: 0.2 * (rng.exponential(size=600) - 1), 1.5),
    "rare events": (
        0.1 + 0.1 * X,
        lambda rng: (rng.random(600) < 0.1 + 0.1 * X) - 0.1 - 0.1 * X,
        2,
    ),
}


@pytest.mark.parametrize(("truth", "noise", "most"), CASES.values(), ids=CASES)
def test_error_against_the_smoothing_spline_and_coverage(truth, noise, most):
    rng = np.random.default_rng(4)
    draws = [np.round(truth + noise(rng), 9) for _ in range(20)]
    fits = [smooth(X, y) for y in draws]
    ours = np.mean([(fit.fitted - truth) ** 2 for fit in fits])
    assert ours < most * np.mean([(SmoothingSpline(X).fit(y).fitted - truth) ** 2 for y in draws])
    assert np.mean([np.abs(fit.fitted - truth) < 1.96 * fit.se for fit in fits]) > 0.9


def test_noise_free_features_come_back():
    assert_allclose(smooth(X, FEATURES).fitted, FEATURES, atol=1e-3)


def test_repeated_calls_agree_to_the_last_bit():
    y = FEATURES + np.random.default_rng(5).normal(size=600)
    assert_array_equal(smooth(X, y).fitted, smooth(X, y).fitted)


def test_band_widens_inside_a_gap():
    y = np.where(
        np.abs(X - 0.5) < 0.15, np.nan, WAVE + np.random.default_rng(6).normal(size=600) / 5
    )
    fit = smooth(X, y)
    assert fit.se[300] > 2 * fit.se[100]


@pytest.mark.parametrize("seed", range(6))
def test_sparse_steep_ends_and_replicated_means_are_not_outliers(seed):
    rng = np.random.default_rng(seed)
    normal, heavy, tied = rng.normal(size=1000), rng.standard_t(3, 200), X[::30].repeat(100)
    for x, truth in (normal, normal**3), (heavy, 10 * heavy), (tied, np.sin(19 * tied)):
        fit = smooth(x, truth + 0.1 * rng.normal(size=len(x)))
        assert np.abs(fit.fitted - truth).max() < 0.4
