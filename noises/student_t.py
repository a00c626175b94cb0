"""independent Student t noise with {df:g} degrees of freedom, scaled to sd sigma"""

import math

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(rng: Generator, x: Floats, truth: Floats, sigma: float, df: float = 5) -> Floats:
    if not 2 < df < math.inf:
        raise ValueError("student_t needs df above 2, for a finite variance")
    return truth + sigma * (rng.standard_t(df, len(x)) * math.sqrt((df - 2) / df))


def variance(x: Floats, truth: Floats, sigma: float) -> Floats:
    return np.full(len(x), sigma**2)


def undefined(df: float) -> dict[str, str]:
    reason = "with 4 or fewer degrees of freedom, squared errors can have infinite variance"
    return dict.fromkeys(("mse_se", "mse_oracle_se", "df_cov_se"), reason) if df <= 4 else {}
