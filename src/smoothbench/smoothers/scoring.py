"""Penalised likelihood for counts and proportions, by Fisher scoring (penalised IRLS).

With eta the spline and mean = family.mean(eta), it minimises

    sum_i w_i deviance(y_i, mean_i) + lam * penalty(eta).

Each step is a least-squares spline of z = eta + (y - mean) / V with weights w V, where V is the
family's variance at the mean. Green and Silverman (1994), Nonparametric regression and generalized
linear models, chapter 5.
"""

from dataclasses import dataclass, replace

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.families import Family
from smoothbench.smoothers.kernels.chain import Chain

_MAX_STEPS = 200
_MAX_HALVINGS = 40
_NEXT_TO_NOTHING = 1e-9
_LEAST_VARIANCE = 1e-30  # of that at the overall mean: a floor slows steps but moves no optimum


@dataclass(frozen=True)
class Estimate:
    """The optimum at one lam, and `working`, the least-squares problem that has it as its solution.

    `pull` is half the gradient of lam * penalty in `eta`. `variance` is eta's, at dispersion 1.
    """

    lam: float
    eta: Floats
    pull: Floats
    variance: Floats
    deviance: float
    penalty: float
    log_determinant: float
    working: Chain

    @property
    def leverage(self) -> Floats:
        return self.working.weights * self.variance


class Scoring:
    """`chain` holds the basis, the penalty, the weights and y on the scale of the family.

    All sums are divided by `unit`, the variance at the overall mean. The working weights are then
    near w, so that a lam smooths about as much as it does for a normal y.
    """

    def __init__(self, chain: Chain, family: Family) -> None:
        self.chain, self.family = chain, family
        mean = np.array([chain.weights @ chain.y / chain.weights.sum()])
        if (
            not family.variance(mean)[0] > 0
        ):  # all y are at an end of the range, where eta is infinite
            mean = np.clip(mean, _NEXT_TO_NOTHING, 1 - _NEXT_TO_NOTHING)
            self.chain = replace(chain, y=np.full(len(chain.y), mean[0]))
        self.unit = float(family.variance(mean)[0])
        self._level = float(family.link(mean)[0])
        null_deviance = chain.weights @ family.deviance(self.chain.y, mean) / self.unit
        self._saturated = family.deviance(self.chain.y, mean) - self._terms(family.link(mean))[2]
        # An objective under this is as good as 0, as when a line separates the zeros from the rest.
        self._negligible = 1e-6 * abs(null_deviance) + 1e-9 * chain.weights.sum()

    def deviances(self, eta: Floats) -> Floats:
        """At each distinct x, at weight 1."""
        return self._terms(eta)[2] + self._saturated

    def _terms(self, eta: Floats) -> tuple[Floats, Floats, Floats]:
        return self.family.at_link(self.chain.y, eta)

    def solve(self, lam: float, near: Estimate | None, tolerance: float) -> Estimate:
        """Stops once a step would lower the objective by less than `tolerance` of its mean."""
        eta, pull = np.full(len(self.chain.y), self._level), np.zeros(len(self.chain.y))
        if near is not None:
            eta, pull = near.eta, near.pull * (lam / near.lam)
        residual, variance, deviance, penalty = self._assess(eta, pull)
        for _ in range(_MAX_STEPS):
            variance = np.maximum(variance, _LEAST_VARIANCE * self.unit)
            weights = self.chain.weights * (variance / self.unit)
            working = replace(self.chain, weights=weights, y=eta + residual / variance)
            new_eta, eta_variance, log_determinant = working.solve_one(lam)
            new_pull = weights * (working.y - new_eta)
            # Newton's decrement: what the step gains if the deviance is quadratic.
            gain = (new_eta - eta) @ (weights * (new_eta - eta) + new_pull - pull)
            before = abs(deviance + penalty)
            if gain <= tolerance * (before + self._negligible) / len(eta):
                *_, deviance, penalty = self._assess(new_eta, new_pull)
                return Estimate(
                    lam,
                    new_eta,
                    new_pull,
                    eta_variance,
                    deviance,
                    penalty,
                    log_determinant,
                    working,
                )
            for _ in range(_MAX_HALVINGS):
                residual, variance, deviance, penalty = self._assess(new_eta, new_pull)
                if deviance + penalty <= before + 1e-6 * (before + self._negligible):
                    break
                new_eta, new_pull = (eta + new_eta) / 2, (pull + new_pull) / 2
            eta, pull = new_eta, new_pull
        raise ArithmeticError(
            f"the {self.family.name} fit does not converge at so small a lam: use a larger one"
        )

    def _assess(self, eta: Floats, pull: Floats) -> tuple[Floats, Floats, float, float]:
        """y - mean, the variance, the deviance and lam * penalty."""
        residual, variance, loss = self._terms(eta)
        deviance = self.chain.weights.dot(loss + self._saturated) / self.unit
        return residual, variance, float(deviance), float(pull.dot(eta - self._level))
