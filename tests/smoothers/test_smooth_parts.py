"""The parts of `smooth` against enumeration and dense algebra."""

from itertools import pairwise, product
from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.linalg import toeplitz
from scipy.stats import multivariate_normal

from smoothbench.smoothers.ensemble import local_penalty, markov
from smoothbench.smoothers.ensemble.blend import blend
from smoothbench.smoothers.ensemble.members import Member
from smoothbench.smoothers.ensemble.partition import TERMS, partition_posterior
from smoothbench.smoothers.ensemble.power_law import Tweedie
from smoothbench.smoothers.ensemble.running import running_mean, running_rank
from smoothbench.smoothers.ensemble.series import Series

WEIGHTS = np.linspace(0.05, 0.01, TERMS)


def series_of(x, y, precisions, correlation=0.0):
    return Series(x, y, 1 / precisions, np.ones(len(x)), correlation)


def noise_covariance(precisions, correlation):
    sd = precisions**-0.5
    return np.outer(sd, sd) * toeplitz(correlation ** np.arange(len(sd)))


def piece_posterior(x, y, noise, amplitude, short):
    """Evidence, and the first two moments times it, of one piece summed over its degrees."""
    n, root = len(x), np.linalg.cholesky(noise)
    t = (x - x[0]) / (np.ptp(x) * n / (n - 1)) if n > 1 else np.zeros(1)
    q, r = np.linalg.qr(np.linalg.solve(root, np.vander(t, TERMS, increasing=True)))
    monic = root @ q * np.diag(r)
    covariance, evidence, moments = np.zeros((n, n)), 0, 0
    for degree in range(TERMS):
        if degree < n:
            scale = amplitude / 2**degree * comb(2 * degree, degree) * np.sqrt(2 * degree + 1)
            covariance += scale**2 * np.outer(monic[:, degree], monic[:, degree])
        total = covariance + noise
        chance = WEIGHTS[degree] * np.sqrt(n) / (n + short) * multivariate_normal(cov=total).pdf(y)
        hat = covariance @ np.linalg.inv(total)
        evidence += chance
        moments += chance * np.array([hat @ y, (hat @ y) ** 2 + np.diag(hat @ noise)])
    return evidence, moments


@pytest.mark.parametrize(("correlation", "short"), [(0.0, 0.0), (0.0, 3.0), (0.6, 0.0)])
def test_partition_posterior_matches_a_sum_over_all_partitions(correlation, short):
    rng, n = np.random.default_rng(0), 10
    x, w = np.cumsum(rng.uniform(0.3, 2, n)), rng.uniform(2, 9, n)
    y = np.sin(x / 2) + 2.0 * (x > x[5]) + rng.normal(size=n) / np.sqrt(w)
    y -= y.mean()
    series, noise = series_of(x, y, w, correlation), noise_covariance(w, correlation)
    pieces = {
        (a, b): piece_posterior(x[a:b], y[a:b], noise[a:b, a:b], series.amplitude, short)
        for a in range(n)
        for b in range(a + 1, n + 1)
    }
    total, moments = 0, 0
    for cuts in product([0, 1], repeat=n - 1):
        starts = [0, *(1 + np.flatnonzero(cuts))]
        parts = [pieces[ends] for ends in pairwise([*starts, n])]
        chance = np.prod([evidence for evidence, _ in parts]) * series.relative_gaps[starts].prod()
        total += chance
        moments += chance * np.hstack([part / evidence for evidence, part in parts])
    mean, square = moments / total
    posterior = partition_posterior(series, WEIGHTS, short)
    assert_allclose(posterior.mean, mean, atol=1e-8)
    assert_allclose(posterior.variance, square - mean**2, rtol=1e-6)
    assert posterior.evidence - n / 2 * np.log(2 * np.pi) == pytest.approx(np.log(total))


def test_partition_variance_is_the_divergence_even_with_starts_pruned():
    """Tweedie's identity, which is why this member needs no perturbed refits."""
    x, w = np.arange(1200.0), np.full(1200, 25.0)  # long enough to be replayed in blocks
    y = np.sin(x / 120) + (x > 750) + np.random.default_rng(1).normal(size=1200) / 5
    posterior = partition_posterior(series_of(x, y, w), WEIGHTS / 10)
    points, slopes = np.arange(3, 1200, 41), []
    for i in points:
        nudged = partition_posterior(series_of(x, y + 1e-7 * (x == i), w), WEIGHTS / 10)
        slopes.append((nudged.mean[i] - posterior.mean[i]) / 1e-7)
    assert_allclose(slopes, (posterior.variance * w)[points], rtol=0.2)


@pytest.mark.parametrize("order", local_penalty.ORDERS)
def test_splines_are_generalised_least_squares(order):
    rng, n = np.random.default_rng(7), 25
    x, y, w = np.cumsum(rng.uniform(0.5, 1.5, n)), rng.normal(size=n), rng.uniform(0.5, 2, n)
    w /= np.exp(np.log(w).mean())
    lams = rng.uniform(0.5, 5, (n, 4))
    fits, variances = local_penalty.LocalSplines(series_of(x, y, w, 0.5), order).solve(lams)
    differences = np.eye(n)
    for r in range(1, order + 1):
        lengths = (x[r:] - x[:-r]) / r
        differences = np.diff(differences, axis=0) / lengths[:, None]
    precision = np.linalg.inv(noise_covariance(w, 0.5))
    penalty = differences.T * (lengths * lams[:-order, 3]) @ differences
    covariance = np.linalg.inv(precision + penalty)
    assert_allclose(fits[:, 3], covariance @ precision @ y, atol=1e-9)
    assert_allclose(variances[:, 3], np.diag(covariance), rtol=1e-4)


@pytest.mark.parametrize(("bold", "power"), [(False, 1.5), (True, 2)])
def test_penalty_update_matches_dense_algebra(bold, power):
    rng, n, memories = np.random.default_rng(2), 30, local_penalty.MEMORIES
    lams, lengths = rng.uniform(1, 2, (n, 4)), rng.uniform(0.5, 1, n)
    d, variances = rng.normal(size=(n, 4)) / 2, rng.uniform(0.05, 0.45, (n, 4))
    updated = lams.copy()
    local_penalty._update(updated, lengths, d, variances, memories, np.empty(8 * n), bold)
    for lane, memory in enumerate(memories):
        lam = lams[:, lane] * lengths
        e = 1 - lam * variances[:, lane]
        fade = np.log1p(e / (2 * memory))
        clock = 2 * np.cumsum(fade) - fade
        reach = np.exp(-np.abs(clock[:, None] - clock))
        ratio = 1.1 * (reach @ e) / (reach @ (lam * d[:, lane] ** 2))
        assert_allclose(updated[:, lane], lams[:, lane] * ratio**power)


def test_markov_recursions_match_a_sum_over_all_paths():
    rng, n, drift = np.random.default_rng(3), 6, 0.2
    prior, redraw = np.array([0.5, 0.3, 0.2]), np.r_[1, rng.uniform(0, 0.5, n - 1)]
    likelihoods, chances = rng.uniform(size=(n, 3)), np.zeros((n, 3))
    walk = np.array([[0.8, 0.2, 0], [0.2, 0.6, 0.2], [0, 0.2, 0.8]])
    for path in map(np.array, product(range(3), repeat=n)):
        moves = redraw * prior[path] + (1 - redraw) * walk[np.roll(path, 1), path]
        chances[range(n), path] += moves.prod() * likelihoods[range(n), path].prod()
    total = chances[0].sum()
    assert_allclose(markov.posterior(likelihoods, prior, redraw, drift), chances / total)
    assert markov.log_likelihood(likelihoods, prior, redraw, drift) == pytest.approx(np.log(total))


@pytest.mark.parametrize("power", [1.3, 1.9])
@pytest.mark.parametrize("y", [0.0, 0.4, 7.0])
def test_tweedie_deviance_is_the_integral_that_defines_it(y, power):
    integral = quad(lambda t: 2 * (t - y) / t**power, y, 2.0)[0]
    assert Tweedie(power).deviance(np.array(y), np.array(2.0)) == pytest.approx(integral)


def test_blend_weighs_each_member_where_it_fits():
    x = np.arange(400.0)
    y = np.random.default_rng(4).normal(size=400)
    members = [Member(2.0 * wrong, np.full(400, 0.05), 1) for wrong in (x >= 200, x < 200)]
    weights = blend(series_of(x, y, np.ones(400)), members, np.ones(400)).weights
    assert weights[:180, 0].min() > 0.95 > 0.05 > weights[220:, 0].max()


@pytest.mark.parametrize("n", [2, 3, 4, 15, 16, 40])
def test_running_statistics_mirror_an_array_of_any_length(n):
    values = np.random.default_rng(n).normal(size=n)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 15, mode="reflect"), 31)
    assert_allclose(running_rank(values, 31), np.median(windows, axis=1))
    assert_allclose(running_mean(values, 31), windows.mean(axis=1))
