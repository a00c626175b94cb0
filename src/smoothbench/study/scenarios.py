"""Designs, kinds of noise, and the draws of a scenario."""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats
from smoothbench.study import StudyError, plugins

# The docstring of each design and noise, filled with its options, describes it in the report.


def grid(rng: Generator, n: int) -> Floats:
    """evenly spaced points, x = (i - 0.5) / n"""
    return (np.arange(n, dtype=float) + 0.5) / n


def uniform(rng: Generator, n: int) -> Floats:
    """points drawn once from the uniform distribution on [0, 1]"""
    return rng.random(n)


def clustered(rng: Generator, n: int, clusters: float = 5, share: float = 0.8) -> Floats:
    """points drawn once, a share {share:g} of them from {clusters:g} evenly placed Beta(20, 20)
    clusters and the rest uniformly"""
    in_clusters = (rng.integers(int(clusters), size=n) + rng.beta(20, 20, n)) / clusters
    return np.where(rng.random(n) < share, in_clusters, rng.random(n))


def gapped(rng: Generator, n: int, start: float = 0.4, width: float = 0.1) -> Floats:
    """evenly spaced points but for a gap of width {width:g} that starts at {start:g}"""
    x = grid(rng, n) * (1 - width)
    return np.where(x < start, x, x + width)


# Each noise has mean 0 and variance 1.


def gaussian(rng: Generator, n: int) -> Floats:
    """independent Gaussian noise"""
    return rng.standard_normal(n)


def student_t(rng: Generator, n: int, df: float = 5) -> Floats:
    """independent Student t noise with {df:g} degrees of freedom, scaled to sd sigma"""
    return rng.standard_t(df, n) * math.sqrt((df - 2) / df)


def outliers(rng: Generator, n: int, share: float = 0.05, scale: float = 5) -> Floats:
    """independent Gaussian noise whose sd is {scale:g} times larger with probability {share:g},
    scaled to overall sd sigma"""
    sd = np.where(rng.random(n) < share, scale, 1) / math.sqrt(1 - share + share * scale**2)
    return rng.standard_normal(n) * sd


def heteroscedastic(rng: Generator, n: int, ratio: float = 5) -> Floats:
    """independent Gaussian noise whose sd grows exponentially by a factor {ratio:g} from x = 0 to
    x = 1, with mean variance sigma squared"""
    return rng.standard_normal(n)  # `Scenario.realise` sets the sd at each x


def ar1(rng: Generator, n: int, rho: float = 0.5) -> Floats:
    """stationary Gaussian AR(1) noise with correlation {rho:g} between neighbouring points"""
    noise = rng.standard_normal(n)
    noise[1:] *= np.sqrt(1 - rho**2)
    # The recursion e[i] += rho * e[i - 1], in log2(n) vector steps.
    for lag in (2**k for k in range((n - 1).bit_length())):
        noise[lag:] += rho**lag * noise[:-lag]
    return noise


Sampler = Callable[..., Floats]
DESIGNS: dict[str, Sampler] = {
    "grid": grid,
    "uniform": uniform,
    "clustered": clustered,
    "gapped": gapped,
}
NOISES: dict[str, Sampler] = {
    "gaussian": gaussian,
    "student_t": student_t,
    "outliers": outliers,
    "heteroscedastic": heteroscedastic,
    "ar1": ar1,
}
_LIMITS: dict[str, tuple[str, Callable[..., bool]]] = {
    "clustered": (
        "clusters from 1 to 1000 and share from 0 to 1",
        lambda clusters, share: clusters in range(1, 1001) and 0 <= share <= 1,
    ),
    "gapped": ("a gap that lies inside (0, 1)", lambda start, width: 0 < start < start + width < 1),
    "student_t": ("df above 2, for a finite variance", lambda df: 2 < df < np.inf),
    "outliers": (
        "share between 0 and 1 and scale between 0 and 1e6",
        lambda share, scale: 0 < share < 1 and 0 < scale <= 1e6,
    ),
    "heteroscedastic": ("ratio from 1e-6 to 1e6", lambda ratio: 1e-6 <= ratio <= 1e6),
    "ar1": ("rho between -1 and 1", lambda rho: -1 < rho < 1),
}


def full_options(kind: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The checked options of a design or noise, defaults included."""
    parameters = list(inspect.signature((DESIGNS | NOISES)[kind]).parameters.values())[2:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    for name, value in options.items():
        if name not in defaults:
            raise StudyError(
                f"{kind} has no option {name!r}; it has {', '.join(defaults) or 'none'}"
            )
        if type(value) not in (int, float):
            raise StudyError(f"option {name!r} of {kind} must be a number (got {value!r})")
    full = {name: float(value) for name, value in (defaults | dict(options)).items()}
    if full and not _LIMITS[kind][1](**full):
        raise StudyError(f"{kind} needs {_LIMITS[kind][0]} (got {dict(options)})")
    return full


def in_words(kind: str, options: Mapping[str, Any]) -> str:
    """A design or noise as a plain phrase."""
    template = " ".join(str((DESIGNS | NOISES)[kind].__doc__).split())
    return template.format(**full_options(kind, options))


def digest(*parts: Any) -> str:
    """A short hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


class Choice(NamedTuple):
    """A function, noise or design, without its name: renaming one changes no draw."""

    plugin: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Simulated:
    """What the replicates of a scenario share. `sd` is that of the noise at each x."""

    x: Floats
    truth: Floats
    sigma: float
    sd: Floats
    noise: Choice
    entropy: int

    def data(self, replicate: int) -> tuple[Floats, Floats]:
        rng = np.random.default_rng([self.entropy, replicate, 0])
        noise = NOISES[self.noise.plugin](rng, len(self.x), **self.noise.options)
        return self.x, self.truth + self.sd * noise

    def invalid_measures(self) -> dict[str, str]:
        """The measures that mean nothing under this noise, each with the reason."""
        kind, options = self.noise
        if kind == "ar1" and options["rho"] != 0:
            return {"df_cov": "the covariance df is defined for independent noise only"}
        if kind == "student_t" and options["df"] <= 4:
            reason = "with 4 or fewer degrees of freedom, squared errors can have infinite variance"
            return dict.fromkeys(("mse_se", "mse_oracle_se", "df_cov_se"), reason)
        return {}


class Scenario(NamedTuple):
    """All that a draw depends on, but for the replicate."""

    seed: int
    function: Choice
    n: int
    snr: float | None
    sigma: float | None
    noise: Choice
    design: Choice

    def realise(self, root: Path) -> Simulated:
        rng = np.random.default_rng(int(digest(self.seed, self.design, self.n), 16))
        x = np.sort(DESIGNS[self.design.plugin](rng, self.n, **self.design.options))
        truth = true_values(root, self.function, x)
        if self.snr and np.ptp(truth) == 0:
            raise StudyError(f"{self.function.plugin} is constant, so give sigma in place of snr")
        sigma = self.sigma or float(np.std(truth)) / (self.snr or 1)
        if not 1e-100 < sigma < 1e100:
            raise StudyError(f"{self.function.plugin}: sigma = {sigma:g} is too extreme to square")
        shape = self.noise.options.get("ratio", 1.0) ** x
        sd = sigma * shape / np.sqrt(np.mean(shape**2))
        return Simulated(x, truth, sigma, sd, self.noise, int(digest(self), 16))


def true_values(root: Path, function: Choice, x: Floats) -> Floats:
    file = f"functions/{function.plugin}.py"
    module = plugins.load(root, root / file)
    if not callable(getattr(module, "f", None)):
        raise StudyError(f"{file} must define f(x)")
    try:
        truth, again = (np.array(module.f(x.copy(), **function.options), float) for _ in range(2))
    except Exception as error:
        raise StudyError(f"{file}: {plugins.describe(error, root)}") from error
    if truth.shape != x.shape or not np.isfinite(truth).all():
        raise StudyError(f"{file}: f must return one finite number for each x in [0, 1]")
    if not np.array_equal(truth, again):
        raise StudyError(f"{file}: f changes from call to call; give its generator a fixed seed")
    return truth
