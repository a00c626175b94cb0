"""The exact path of degree 0 against the active-set method."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbench.smoothers.kernels.active_set import Solver
from smoothbench.smoothers.kernels.fusion import FusionSolver


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 9999), st.integers(2, 80), st.booleans(), st.sampled_from([0, 1, 4]))
def test_fusing_levels_gives_the_optimum_and_counts_only_open_jumps(seed, n, rounded, spread):
    rng = np.random.default_rng(seed)
    y, weights = rng.uniform(-1, 1, n), np.exp(spread * rng.normal(size=n))
    y = np.round(4 * y) / 4 if rounded else y  # then several jumps close at one lam
    general, fused = Solver(np.arange(n, dtype=float), weights, y, 0), FusionSolver(weights, y)
    constant = general.polynomial()
    assert fused.polynomial().df == 1
    assert fused.polynomial().lam == pytest.approx(constant.lam, abs=1e-9)
    for lam in 1e-9, 0.01, 0.125, 0.25, 0.5, 3.0:
        solution = fused.solve(lam)
        np.testing.assert_allclose(solution.fitted, general.solve(lam, constant).fitted, atol=1e-11)
        assert solution.df == 1 + np.count_nonzero(np.abs(np.diff(solution.fitted)) > 1e-13)
        assert solution.rss == pytest.approx(weights @ (y - solution.fitted) ** 2)
        pieces = np.repeat(solution.coefficients[:, 0], np.diff(solution.starts))
        np.testing.assert_array_equal(pieces, solution.fitted)
