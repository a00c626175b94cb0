"""independent Gaussian noise whose variance is proportional to the function {function}, scaled so
that its mean {match} is that of noise with sd sigma

`function` names a file in functions/, which is evaluated on [0, 1] with `options`.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.random import Generator

from smoothbench.fit import Floats


def draw(
    rng: Generator,
    x: Floats,
    truth: Floats,
    sigma: float,
    function: str,
    options: dict[str, Any] | None = None,
    match: str = "variance",
) -> Floats:
    sd = np.sqrt(variance(x, truth, sigma, function, options, match))
    return truth + sd * rng.standard_normal(len(x))


def variance(
    x: Floats,
    truth: Floats,
    sigma: float,
    function: str,
    options: dict[str, Any] | None,
    match: str,
) -> Floats:
    if match not in ("variance", "sd"):
        raise ValueError(f"match must be 'variance' or 'sd'; got {match!r}")
    folder = "functions" if find_spec(f"functions.{function}") else "functions.optional"
    if folder != "functions" and not (find_spec(folder) and find_spec(f"{folder}.{function}")):
        raise ValueError(f"there is no file {function}.py in functions/")
    shape = np.asarray(import_module(f"{folder}.{function}").f(x, **options or {}), float)
    if shape.min() < 0 or shape.max() == 0:
        raise ValueError(f"a variance must be positive, but {function} reaches {shape.min():g}")
    mean = shape.mean() if match == "variance" else np.sqrt(shape).mean() ** 2
    return np.asarray(sigma**2 * shape / mean)
