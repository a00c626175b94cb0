"""Cubic smoothing spline whose penalty relaxes where a pilot fit bends most, in the manner of the
Loco-Spline of Storlie, Bondell and Reich. It is tuned by {folds}-fold cross-validation.

Storlie, Bondell and Reich (2010), Journal of Computational and Graphical Statistics. We
could read only the abstract of the 2008 preprint, which gives no formula. So the weights and their
tuning are our reconstruction. The penalty is  lam * integral f''^2 / (c + offset)^(2 power),  where
c is the local root mean square of g'' for the default smoothing spline g, over its maximum. Without
that averaging, which `reach: 0` turns off, the fit is stiffest where g'' changes sign, as in the
middle of a jump. The weight is constant between neighbouring x, and the minimum is taken over cubic
splines with a knot at each x.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

from methods.optional._local_penalty import LocalPenalty
from smoothbench.fit import Fit, Floats, NotApplicable
from smoothbench.smoothers.kernels.chain import WIDTH

_STEPS = np.arange(WIDTH) - 5.0  # of the grid of log lam about the pilot's


def fit(
    x: Floats,
    y: Floats,
    powers: Sequence[float] = (0, 1, 2, 4),
    offsets: Sequence[float] = (0.01, 0.05, 0.3),
    reach: float = 2.0,
    folds: int = 5,
) -> Fit:
    """g'' is averaged over a triangular window that spans `reach` of the pilot's df each way."""
    powers, offsets = np.atleast_1d(powers).tolist(), np.atleast_1d(offsets).tolist()
    if min(*powers, reach) < 0 or min(offsets) <= 0 or folds < 2:
        raise ValueError("powers and reach must be 0 or more, offsets positive, folds 2 or more")
    spline = LocalPenalty.smoothing_spline(x, y)
    sample, pilot_lam = spline.sample, spline.pilot_lam
    try:
        parts = [(LocalPenalty(spline.basis, part), held) for part, held in sample.folds(folds)]
    except ValueError as error:
        raise NotApplicable(str(error)) from error
    width = 2 * int(reach * len(sample.y) / spline.pilot[1].sum() / 2) + 1
    # Each fold has its own pilot: weights from held-out y would flatter the fit.
    curvatures = [curvature(part, pilot_lam, width) for part, _ in parts]

    found = []
    for power, offset in product(powers, offsets):
        if power == 0 and offset != offsets[0]:
            continue
        lams, errors = pilot_lam * np.exp(_STEPS * (0.5 + power / 4)), np.zeros(WIDTH)
        for (part, held), bend in zip(parts, curvatures, strict=True):
            local = np.outer(pilot_weights(bend, power, offset), lams)
            predicted = part.solve(local, spline.basis.data)[0][held]
            errors += sample.weights[held] @ (sample.y[held, None] - predicted) ** 2
        found.append((errors.min(), power, offset, lams[errors.argmin()]))
    _, power, offset, lam = min(found)
    weights = pilot_weights(curvature(spline, pilot_lam, width), power, offset)
    return spline.fit("Storlie", lam * weights, power=power, offset=offset)


def curvature(spline: LocalPenalty, lam: float, width: int) -> Floats:
    """c for each row of the penalty. Two running means over `width` intervals make the window."""
    # Each interval has two rows: the change of g'' along it, then its mean.
    means = spline.solve(np.array([[lam]]), spline.basis.penalty)[0][1::2, 0]
    bend = np.sqrt(np.maximum(uniform_filter1d(uniform_filter1d(means**2, width), width), 0))
    return np.asarray(bend.repeat(2) / (bend.max() or 1.0))


def pilot_weights(bend: Floats, power: float, offset: float) -> Floats:
    """Scaled to 1 at the root mean square curvature, so that lam stays near the pilot's."""
    return np.asarray(((bend + offset) / (np.sqrt(np.mean(bend**2)) + offset)) ** (-2.0 * power))
