"""A fitted spline between and beyond the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from smoothbench.fit import Fit, Floats
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.curves import ScaledCurve
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial

_CAUTION = 0.5  # the share of a tuned penalty that a simultaneous band relies on


@dataclass(eq=False)
class SplineShape:
    """Solves again when first asked, as a path of fits could not store all their covariances.

    After that, a value or a standard error takes O(log n). The latter are those at `se_lam`.
    """

    basis: Basis
    chain: Chain
    lam: float
    sigma: float
    se_lam: float | None = None  # by default, `lam`

    @cached_property
    def polynomial(self) -> PiecewisePolynomial:
        return self.basis.polynomial(self.chain.states(self.lam))

    def se(self, u: Floats, derivative: int) -> Floats:
        loadings = self.loadings(u, derivative)
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", loadings, loadings)))

    def loadings(self, u: Floats, derivative: int) -> Floats:
        """The error at each u, as a combination of independent standard normals.

        These are the same for all derivatives at one u.
        """
        segments, forms = self.basis.forms(u, derivative)
        return np.asarray(self.sigma * np.einsum("ij,ijk->ik", forms, self._roots[segments]))

    @cached_property
    def _roots(self) -> Floats:
        return self.chain.covariance_roots(self.se_lam or self.lam)


def allow_for_tuning(fit: Fit, plain_lam: Callable[[], float] | None) -> Fit:
    """Give a tuned spline's simultaneous bands the standard errors of a lighter penalty.

    Such a band fails if the fit is too smooth anywhere, and tuning often makes it so. Where the
    penalty has weights from y, it is first cut to `plain_lam`, the tuned lam without them.
    """
    curve = cast(ScaledCurve, fit.curve)
    curve.cautious = partial(_with_lighter_penalty, cast(SplineShape, curve.shape), plain_lam)
    return fit


def _with_lighter_penalty(shape: SplineShape, plain_lam: Callable[[], float] | None) -> SplineShape:
    lam, chain = shape.se_lam or shape.lam, shape.chain
    if plain_lam:
        most = plain_lam() / shape.lam * shape.basis.penalty_weights
        chain = replace(chain, penalty_weights=np.minimum(chain.penalty_weights, most))
    lighter = replace(shape, chain=chain, se_lam=_CAUTION * lam)
    lighter.polynomial = shape.polynomial
    return lighter
