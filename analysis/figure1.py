"""The counterpart of Figure 1 of Yang and Hong (2017)."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from analysis._curves import NEUTRAL, draw_fit, gallery
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import number

TITLE = "Counterpart of Figure 1"
ORDER = 15


def figure(study: Study) -> Iterator[Plot] | None:
    exhibit = study.exhibits.get("figure1")
    if not exhibit:
        return None
    keys = exhibit.scenarios["scenario"]
    caption = (
        "Our counterpart of Figure 1 of Yang and Hong (2017): fits at fixed degrees of freedom "
        f"(df) beside the adaptive fit{f' ({study.describe(keys[0])})' * (len(keys) == 1)}. "
        f"The function's constants and the noise level are our choice. {NEUTRAL}"
    )
    fits = exhibit.fits[exhibit.fits["replicate"] == 1].set_index(["scenario", "method"])

    def title(key: str, method: str) -> str:
        df, mse = (fits[column][key, method] for column in ("df", "mse"))
        told = f"{df:.0f} df" in study.label(method) or np.isnan(df)
        facts = f"{df:.1f} df, " * (not told) + f"MSE = {number(mse)}"
        return f"{study.describe(key)}\n" * (len(keys) > 1) + facts

    return gallery(study, exhibit.examples, "scenario", title, partial(draw_fit, study), caption)
