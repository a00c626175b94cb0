"""A fitted spline between and beyond the data."""

from dataclasses import dataclass

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.basis import Basis
from smoothbench.smoothers.kernels.chain import Chain
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.polynomials import PiecewisePolynomial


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
