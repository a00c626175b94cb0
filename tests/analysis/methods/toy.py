"""A cosine series: a cheap linear smoother, which can be told to fail or to say less."""

import numpy as np

from smoothbench import Fit, NotApplicable


def project(x, y, terms):
    basis = np.linalg.qr(np.cos(np.pi * np.outer(x, np.arange(terms))))[0]
    fitted = basis @ (basis.T @ y)
    sigma = np.sqrt(np.sum((y - fitted) ** 2) / (len(y) - terms))
    return Fit(fitted, df=terms, se=sigma * np.linalg.norm(basis, axis=1), lam=1 / terms)


def fit(x, y, rng, terms=8, fails=0.0, even_only=False):
    if even_only and np.ptp(np.diff(x)) > 1e-9:
        raise NotApplicable("x must be evenly spaced")
    if rng.random() < fails:
        raise ValueError("100% <broken> & $bad$ \\input{x}_y")
    return project(x, y, terms)


def path(x, y, **options):
    return [project(x, y, terms) for terms in (2, 4, 8, 12, 20, 32)]
