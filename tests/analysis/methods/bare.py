"""A straight line, with no df, band or path."""

import numpy as np


def fit(x, y):
    return np.polynomial.Polynomial.fit(x, y, 1)(x)
