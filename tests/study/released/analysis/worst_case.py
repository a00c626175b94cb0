"""The largest error of any one fit."""


def table(study):
    return study.fits.pivot_table("mse", "function", "method", aggfunc="max")
