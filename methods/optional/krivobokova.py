"""P-spline whose log penalty is itself a penalised spline, with both estimated by a Laplace
approximation to the marginal likelihood.

Krivobokova, Crainiceanu and Kauermann (2008), Journal of Computational and Graphical Statistics 17,
1-20. We have not seen the paper, but read the estimating equations of its first author's R package,
AdaptFit 0.2 (aspGetTheta.R). These are the same scoring steps, for REML, in O(n). Where we depart:

- The curve has the basis and penalty of our other P-splines, and the log penalty is a linear spline
  whose steps are independent. AdaptFit leaves a straight line in it free, which did no better.
- The noise variance and both penalties move together at each step, not in nested loops.
- The likelihood can have a second peak that takes narrow features for noise. So the climb starts
  from the rougher of two global fits, REML's and the default's.
- The likelihood takes uneven noise and outliers for signal. If the residuals clearly show either,
  the penalty is estimated again, with weights from the local noise level or with the outliers
  pulled in. The curve is still fitted to the data as given. `guard: false` leaves that out.
"""

from dataclasses import replace

import numpy as np

from methods.optional._local_penalty import LocalPenalty, hat_functions, noise_variance, pulled_in
from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.noise_level import noise_level

_MOST_SUBKNOTS = 80  # by default
_NUDGE = 0.01  # in log lam, for a central difference
_PAIR = np.exp([-_NUDGE, _NUDGE])
_LONGEST_STEP = 3.0  # in log lam
_FULL_STEPS = 20  # later ones are halved, as a climb that is still going is often circling
_MOST_STEPS = 50
# Of the mean variance. A run of equal y must not outweigh the rest, nor a noisy peak go unseen.
_NOISE_LIMITS = 0.1, 3.0
_FAR = 20  # median squares: 3 sd, which 0.3% of normal residuals pass
_SETTLED = 1e-3  # noise variances: the sum of squared changes in the fit, at the last step


def fit(
    x: Floats,
    y: Floats,
    subknots: int | None = None,
    segments: int | None = None,
    degree: int = 3,
    order: int = 2,
    guard: bool = True,
) -> Fit:
    """By default there is a subknot to every 4 differences, up to 80."""
    if subknots is not None and subknots < 2:
        raise ValueError(f"subknots must be 2 or more; got {subknots}")
    spline = LocalPenalty.pspline(x, y, segments, degree, order)
    rows = len(spline.basis.penalty_weights)
    hats = hat_functions(rows, subknots or min(max(rows // 4, 3), _MOST_SUBKNOTS))
    lams, variance = most_likely(spline, hats)
    if guard and (found := corrected(spline, lams)):
        sample, noise = found
        weighted = replace(sample, weights=sample.weights / noise, scatter=sample.scatter / noise)
        lams, variance = most_likely(LocalPenalty(spline.basis, weighted), hats)
        # The same smoothness for the unweighted fit.
        lams *= np.interp(np.linspace(*spline.basis.domain, rows), sample.design.u, noise)
    return spline.fit("Krivobokova", lams, log_penalty_sd=variance**0.5)


def corrected(spline: LocalPenalty, lams: Floats) -> tuple[Sample, Floats] | None:
    """The sample less any outliers, and its relative noise variance. None if both are in order."""
    sample, (fitted, leverages) = spline.sample, spline.fitted_and_leverages(lams)
    noise = noise_variance(sample, fitted, leverages)
    if noise_is_uneven(sample, fitted):
        return sample, np.clip(noise / noise.mean(), *_NOISE_LIMITS)
    squares = sample.weights * (sample.y - fitted) ** 2 / np.maximum(1 - leverages, 1e-3)
    # Narrow peaks draw the fit to lone points too, but leave no far residuals elsewhere.
    heavy_tails = np.sum(squares > _FAR * np.median(squares)) > 2 + len(squares) / 100
    if heavy_tails and spline.chases_noise(leverages):
        return pulled_in(sample, np.full_like(noise, noise.mean())), np.ones_like(noise)
    return None


def noise_is_uneven(sample: Sample, fitted: Floats) -> bool:
    """Judged by differences within pairs of residuals, capped, so that misfit hardly counts."""
    residuals = sample.y - fitted
    products = residuals[1:] * residuals[:-1]
    if products.sum() > 2 * np.linalg.norm(products):  # they run together: the basis is too coarse
        return False
    pairs = np.arange(len(fitted) // 2 * 2).reshape(-1, 2)
    differences = np.diff(residuals[pairs])[:, 0]
    squares = differences**2 / (1 / sample.weights[pairs]).sum(axis=1)
    capped = np.minimum(squares, np.quantile(squares, 0.9))
    return bool(np.ptp(noise_level(capped, np.ones(len(capped))).sd) > 0)


def most_likely(spline: LocalPenalty, hats: Floats) -> tuple[Floats, float]:
    """The local lam = exp(hats @ theta), and the variance of the differences of theta."""
    sample, size = spline.sample, hats.shape[1]
    changes = np.diff(np.eye(size), axis=0)
    # Knots that are further apart start with larger changes between them.
    roughness, change_variance = changes.T @ changes, (_MOST_SUBKNOTS / size) ** 2
    theta = np.full(size, np.log(min(spline.global_lam("reml"), spline.pilot_lam)))
    squares, overlaps = hats**2, hats[:, :-1] * hats[:, 1:]  # only neighbouring hats overlap
    previous = np.full(len(sample.y), np.inf)
    for count in range(_MOST_STEPS):
        lams = np.exp(np.clip(hats @ theta, *spline.log_lam_range))
        fitted, leverages = spline.fitted_and_leverages(lams)
        rss = sample.total_rss(sample.weights @ (sample.y - fitted) ** 2)
        noise = rss / max(sample.observations - leverages.sum(), 1e-6)
        if sample.weights @ (fitted - previous) ** 2 < _SETTLED * noise:
            break
        previous = fitted

        score, information = scoring_terms(spline, lams, float(noise))
        prior = roughness / change_variance
        beside = np.diag(information @ overlaps, 1)
        covariance = np.linalg.inv(
            np.diag(information @ squares + 1e-6) + beside + beside.T + prior
        )
        step = covariance @ (hats.T @ score - prior @ theta)
        share = 1.0 if count < _FULL_STEPS else 0.5
        theta = theta + share * step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
        change_df = size - 1 - np.sum(covariance * prior)
        change_variance = float(
            np.clip(theta @ roughness @ theta / max(change_df, 1e-9), 1e-6, 1e3)
        )
    return lams, change_variance


def scoring_terms(spline: LocalPenalty, lams: Floats, noise: float) -> tuple[Floats, Floats]:
    """The slope of the restricted log-likelihood in each log lam_j, and its information.

    With S the hat matrix of the differences d, they are (S_jj - lam_j d_j^2 / noise) / 2 and
    (S^2)_jj / 2. S_jj = 1 - lam_j var(d_j), and S^2 = S + dS / dlog(lam).
    """
    pair = lams[:, None] * _PAIR
    differences, variances = spline.solve(pair, spline.basis.penalty)
    below, above = (1 - pair * variances).T
    df = (below + above) / 2
    score = (df - lams * differences[:, 0] * differences[:, 1] / noise) / 2
    return score, np.maximum(df + (above - below) / (2 * _NUDGE), 0) / 2
