"""From a smoother's curve in the kernels' units to the `Fit` that a user sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from smoothbench.fit import BandKind, Fit, Floats, Observations, two_sided_quantile
from smoothbench.smoothers import bands, inputs
from smoothbench.smoothers.design import Sample
from smoothbench.smoothers.families import GAUSSIAN, Family
from smoothbench.smoothers.lazy import cached_property
from smoothbench.smoothers.noise_level import NoiseLevel, noise_level
from smoothbench.smoothers.polynomials import PiecewisePolynomial

if TYPE_CHECKING:
    from scipy.interpolate import PPoly

_NOTHING = np.empty(0)
_TUBE_CELLS = 400  # at least so many, and two to a piece, in the integral for a simultaneous band


class Shape(Protocol):
    """A curve in the kernels' units: u for x, and the `Sample`'s scale for y."""

    @property
    def polynomial(self) -> PiecewisePolynomial:
        """The curve itself. Build it on first use: most fits are never asked for it."""

    def se(self, u: Floats, derivative: int) -> Floats | None:
        """At any finite u, in any order. None if the smoother has none for this derivative."""


@dataclass(eq=False)
class ScaledCurve:
    """A `Shape` in the user's units, as a `Curve`. The arguments are those of `restore_units`.

    `cautious` makes the same shape with larger standard errors, for simultaneous bands.
    """

    shape: Shape
    sample: Sample
    y: Floats
    fitted: Floats
    fitted_se: Floats | None
    sigma: float
    noise: Callable[[], Floats] | Floats | None
    residual_df: float | None
    family: Family
    cautious: Callable[[], Shape] | None = None
    limits: tuple[float, float] | None = None

    def value(self, x: ArrayLike | None, derivative: int) -> Floats:
        if derivative == 0:
            values = self._shape_value(x) * self.sample.scale
            values += self.sample.centre
            return self._in_range(values)
        unit = self._unit(derivative)
        return self.shape.polynomial(self._positions(x), derivative) * unit

    def se(self, x: ArrayLike | None, derivative: int) -> Floats:
        return self._unit(derivative) * self._shape_se(x, derivative)

    def noise_sd(self, x: ArrayLike | None) -> Floats:
        unit = self.sample.scale * self.sample.design.weight_unit**0.5
        return self._between(x, self._noise.sd) * float(unit)

    def band(
        self,
        level: float,
        x: ArrayLike | None,
        derivative: int,
        kind: BandKind,
        weights: ArrayLike | None,
    ) -> tuple[Floats, Floats]:
        if kind == "prediction":
            return self._prediction_limits(level, x, weights)
        if kind == "pointwise":
            return self._limits(two_sided_quantile(level, self.residual_df), x, derivative)
        curve = self._cautious_curve if self.cautious else self
        length = curve._tube_length(self._positions(x), _checked(derivative))
        quantile = bands.simultaneous_quantile(level, length, self.residual_df)
        return curve._limits(quantile, x, derivative)

    def observations(self) -> Observations:
        design = self.sample.design
        origin: Any = design.axis.origin
        if origin.dtype.kind in "Mm":
            x = origin + np.round(design.x * 86_400e6).astype("m8[us]")
        else:
            x = origin + design.x
        return Observations(x, self.y, design.row_weights)

    def to_ppoly(self) -> "PPoly":
        ppoly = self.shape.polynomial.to_scipy(self.sample.design.axis)
        ppoly.c *= self.sample.scale
        ppoly.c[-1] += self.sample.centre
        return ppoly

    @cached_property
    def _cautious_curve(self) -> Self:
        assert self.cautious is not None
        shape = self.cautious()
        return replace(self, shape=shape, fitted_se=shape.se(self.sample.design.u, 0))

    def _limits(
        self, quantile: float, x: ArrayLike | None, derivative: int
    ) -> tuple[Floats, Floats]:
        centre, reach = self.value(x, derivative), quantile * self.se(x, derivative)
        if derivative:
            return centre - reach, centre + reach
        return self._in_range(centre - reach), self._in_range(centre + reach)

    def _prediction_limits(
        self, level: float, x: ArrayLike | None, weights: ArrayLike | None
    ) -> tuple[Floats, Floats]:
        centre, se = self.value(x, 0), self.se(x, 0)
        if weights is None:
            own = self.sample.design.row_weights
            weights = np.where(own > 0, own, 1.0) if x is None else 1.0
        given = inputs.numbers("weights", weights)
        if not (given > 0).all() or given.shape not in ((), centre.shape):
            raise ValueError("weights must be one positive number, or one for each x of the band")
        noise = self.noise_sd(x) / np.sqrt(given)
        if self.family.name != "gaussian":
            # Where the mean is barely known, a law with its variance has nearly all its mass at 0.
            # So the band is kept at least as wide as that of the mean.
            low, high = self._limits(two_sided_quantile(level, self.residual_df), x, 0)
            law = self.family, level, centre, se**2 + noise**2
            if self.family.are_counts(self.y, self.sample.design.row_weights):
                lowest, highest = bands.count_limits(*law, given)
                low, high = np.ceil(low * given) / given, np.floor(high * given) / given
            else:
                lowest, highest = bands.amount_limits(*law, self.y)
            return np.minimum(lowest, low), np.maximum(highest, high)
        if self.noise is None and self.sigma > 0:  # the se took the noise to be even
            se = se * self._between(x, self._noise.sd) / self.sigma
        quantile = bands.t_quantiles(level, self._noise.df)
        reach = self._between(x, quantile) * np.hypot(se, noise)
        return self._in_range(centre - reach), self._in_range(centre + reach)

    def _in_range(self, values: Floats) -> Floats:
        return np.clip(values, *self.limits) if self.limits else self.family.clip(values)

    @cached_property
    def _noise(self) -> NoiseLevel:
        sample, counts = self.sample, self.sample.design.counts
        df = np.inf if self.residual_df is None else self.residual_df
        if self.noise is not None:
            sd = self.noise() if callable(self.noise) else self.noise
            return NoiseLevel(sd, np.full(len(sd), df))
        if self.fitted_se is not None and self.sigma > 0:
            leverage = sample.weights * (self.fitted_se / self.sigma) ** 2
        else:
            leverage = np.full(len(counts), (sample.observations - df) / len(counts))
        squares = sample.weights * (sample.y - self.fitted) ** 2 + sample.scatter
        return noise_level(squares, np.maximum(counts - leverage, 0))

    def _shape_value(self, x: ArrayLike | None) -> Floats:
        if x is not None:
            return self.shape.polynomial(self._positions(x))
        design = self.sample.design
        rest = self.shape.polynomial(design.idle_u) if len(design.idle_rows) else _NOTHING
        return design.to_rows(self.fitted, rest)

    def _shape_se(self, x: ArrayLike | None, derivative: int) -> Floats:
        design = self.sample.design
        if x is None and derivative == 0 and self.fitted_se is not None:
            rest = self._se_at(design.idle_u, 0) if len(design.idle_rows) else _NOTHING
            return design.to_rows(self.fitted_se, rest)
        return self._se_at(self._positions(x), derivative)

    def _se_at(self, u: Floats, derivative: int) -> Floats:
        known = ~np.isnan(u)
        se = self._finite_se(u[known], derivative)
        if se is None:
            raise ValueError("this smoother has no standard errors for that")
        out = np.full(np.shape(u), np.nan)
        out[known] = se
        return out

    def _finite_se(self, u: Floats, derivative: int) -> Floats | None:
        return self.shape.se(u, derivative)

    def _between(self, x: ArrayLike | None, values: Floats) -> Floats:
        """Join values at the distinct x by lines, and keep them level outside."""
        return np.asarray(np.interp(self._positions(x), self.sample.design.u, values))

    def _tube_length(self, asked: Floats, derivative: int) -> float:
        """Over the range of the data, and as far past it as the band is asked for."""
        breaks = self.shape.polynomial.breaks
        known = asked[~np.isnan(asked)]
        low, high = known.min(initial=breaks[0]), known.max(initial=breaks[-1])
        if derivative not in self._lengths:
            self._lengths[derivative] = self._length_along(breaks, derivative)
        beyond = [np.array(ends) for ends in ((low, breaks[0]), (breaks[-1], high))]
        # Along a tangent, Z turns by less than a right angle.
        return self._lengths[derivative] + sum(
            min(self._length_along(ends, derivative), np.pi / 2)
            for ends in beyond
            if ends[0] < ends[1]
        )

    @cached_property
    def _lengths(self) -> dict[int, float]:
        return {}

    def _length_along(self, breaks: Floats, derivative: int) -> float:
        pieces = len(breaks) - 1
        steps = np.linspace(0, pieces, pieces * max(2, _TUBE_CELLS // pieces) + 1)
        u = np.interp(steps, np.arange(pieces + 1), breaks)
        if derivative < self.shape.polynomial.degree:
            se = self._finite_se(u, derivative)
            slope_se = self._finite_se((u[:-1] + u[1:]) / 2, derivative + 1)
            if se is not None and slope_se is not None:
                return bands.tube_length(u, se, slope_se)
        return pieces * np.pi / 2  # as if the error of each piece were independent of the last

    def _positions(self, x: ArrayLike | None) -> Floats:
        design = self.sample.design
        if x is None:
            return (design.x - design.axis.start) / design.axis.spacing
        return design.axis.positions(x)

    def _unit(self, derivative: int) -> float:
        return self.sample.scale / self.sample.design.axis.spacing ** _checked(derivative)


def _checked(derivative: int) -> int:
    return inputs.whole_number("derivative", derivative, 0, 5)


def restore_units(
    sample: Sample,
    y: Floats,
    fitted: Floats,
    se: Floats | None,
    shape: Shape,
    *,
    sigma: float,
    noise: Callable[[], Floats] | Floats | None = None,
    residual_df: float | None,
    family: Family = GAUSSIAN,
    limits: tuple[float, float] | None = None,
    **fields: Any,
) -> Fit:
    """The Fit that a user sees. `y` is as the user gave it, in an array that nobody will change.

    `fitted`, `se`, `sigma` and `noise` are in the kernels' units, and the arrays among them hold
    values at the distinct x. `noise` is the sd of a row of weight 1, or a function that gives it.
    Without it, that is estimated from the residuals when it is first needed. `limits` is a
    range of y, in the user's units, that takes the place of the family's.
    """
    curve = ScaledCurve(
        shape, sample, y, fitted, se, sigma, noise, residual_df, family, limits=limits
    )
    return Fit(
        fitted=curve.value(None, 0),
        se=None if se is None else curve.se(None, 0),
        sigma=sigma * sample.scale * sample.design.weight_unit**0.5,
        residual_df=residual_df,
        family=family.name,
        curve=curve,
        **fields,
    )
