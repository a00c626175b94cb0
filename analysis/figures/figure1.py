"""Fits at fixed degrees of freedom beside a tuned one, from the exhibit `figure1`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from analysis._curves import NEUTRAL, draw_fit, gallery
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import listed, number
from smoothbench.reporting.text import HERE

TITLE = "Fixed and adaptive smoothness"


def findings(study: Study) -> list[str]:
    exhibit = study.exhibits.get("figure1")
    if not exhibit or len(exhibit.scenarios) > 1:
        return []
    fits: list[Any] = list(exhibit.fits.query("replicate == 1 and status == 'ok'").itertuples())
    fixed = [fit for fit in fits if "df" in study.entries[fit.method].options]
    tuned = [fit for fit in fits if fit not in fixed and fit.df > 0]
    plugins = {study.entries[fit.method].plugin for fit in fixed}
    kin = [entry.name for entry in study.config.methods if {entry.plugin} == plugins]
    if not kin or not tuned:
        return []
    hat = any(entry.plugin == "mexican_hat" for entry in exhibit.grid.functions)
    problem = ": the fit must bend sharply at the peak and stay straight elsewhere" if hat else ""
    each = [f"{study.phrase(f.method)} has {number(f.mse)} with {f.df:.1f} df" for f in tuned]
    return [
        f"{HERE} illustrates the task on a single data set{problem}. With "
        f"{listed([f'{fit.df:.0f}' for fit in fixed])} df, {study.phrase(kin[0])} "
        f"has an MSE of {listed([number(fit.mse) for fit in fixed])}. "
        f"Tuned from the data, {listed(each)}."
    ]


def figure(study: Study) -> Iterator[Plot] | None:
    exhibit = study.exhibits.get("figure1")
    if not exhibit:
        return None
    keys = exhibit.scenarios["scenario"]
    where = f" to {study.where(keys[0])}" if len(keys) == 1 else ""
    caption = f"Fits (thick lines){where}, with their degrees of freedom (df) and MSE. {NEUTRAL}"
    if any(entry.plugin == "adaptive_pspline" for entry in exhibit.grid.methods):
        caption += " The layout follows Figure 1 of Yang and Hong (2017); the constants are ours."
    fits = exhibit.fits[exhibit.fits["replicate"] == 1].set_index(["scenario", "method"])

    def title(key: str, method: str) -> str:
        df, mse = (fits[column][key, method] for column in ("df", "mse"))
        told = f"{df:.0f} df" in study.label(method) or np.isnan(df)
        facts = f"MSE = {number(mse)}" if told else f"{df:.1f} df, MSE = {number(mse)}"
        return f"{study.describe(key)}\n{facts}" if len(keys) > 1 else facts

    return gallery(study, exhibit.examples, "scenario", title, partial(draw_fit, study), caption)
