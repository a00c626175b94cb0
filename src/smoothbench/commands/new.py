"""`smoothbench new`: start a plugin from a small one that works. It overwrites no file."""

import re
from pathlib import Path

from smoothbench.commands.init import study_root
from smoothbench.study import StudyError, plugins

_STARTERS = {
    (
        "method",
        ".py",
    ): '''"""A Gaussian kernel smoother. Replace it with your method, and describe that here."""

import numpy as np

from smoothbench import Fit


def fit(x, y, bandwidth=0.01):
    """x is sorted and lies in [0, 1]. Returning the fitted values alone is enough."""
    fitted, leverage = np.empty(len(x)), np.empty(len(x))
    for i, centre in enumerate(x):
        weights = np.exp(-0.5 * ((x - centre) / bandwidth) ** 2)
        fitted[i], leverage[i] = np.average(y, weights=weights), 1 / weights.sum()
    return Fit(fitted, df=leverage.sum(), lam=bandwidth)
''',
    (
        "method",
        ".R",
    ): """# A Gaussian kernel smoother. Replace it with your method, and describe that here.

# x is sorted and lies in [0, 1]. Return the fitted values, or list(fitted =, df =, se =, lam =).
fit <- function(x, y, bandwidth = 0.01) {
  sapply(x, function(centre) weighted.mean(y, dnorm(x, centre, bandwidth)))
}
""",
    (
        "function",
        ".py",
    ): '''"""A kink. Replace it with your test function, and describe that here."""

import numpy as np


def f(x, place=0.5):
    """The true value at each x in [0, 1]."""
    return np.abs(x - place)
''',
    ("design", ".py"): '''"""points from the Beta({shape:g}, {shape:g}) distribution"""


def draw(rng, n, shape=2):
    """n points in [0, 1], in any order. This file's first line describes them in the report."""
    return rng.beta(shape, shape, n)
''',
    ("noise", ".py"): '''"""independent Laplace noise with sd sigma"""


def draw(rng, x, truth, sigma):
    return truth + rng.laplace(0, sigma / 2**0.5, len(x))


def variance(x, truth, sigma):  # of each y; only the covariance df needs it
    return sigma**2 + 0 * x
''',
    ("measure", ".py"): '''"""Median absolute error."""

import numpy as np


def measure(truth, fitted):
    """One number for one fit. It may also name x, y, se, df, fitted_grid and more."""
    return np.median(np.abs(fitted - truth))
''',
}


def new(kind: str, name: str) -> None:
    stem, dot, suffix = name.partition(".")
    suffix = {"": ".py", "r": ".R"}.get(suffix, dot + suffix)
    if not re.fullmatch(r"[A-Za-z]\w*", stem) or stem == "all":
        raise StudyError(f"{stem!r} will not do: use letters, digits and _, as in my_{kind}")
    if (kind, suffix) not in _STARTERS:
        raise StudyError(f"a {kind} cannot be a {suffix} file")
    root = study_root(Path.cwd())
    taken = plugins.available(root, f"{kind}s")
    if stem in taken:
        raise StudyError(f"{taken[stem].relative_to(root)} exists already")
    file = root / f"{kind}s" / (stem + suffix)
    file.parent.mkdir(exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(_STARTERS[kind, suffix])
    shown = file.relative_to(root)
    print(f"Wrote {shown}. Edit it, then try it with: smoothbench check {shown}")
    if key := {"function": "functions", "design": "design", "noise": "noise"}.get(kind):
        print(f"To use it, add {stem} to `{key}` in the config.")
