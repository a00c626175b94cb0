"""The truth, the data and each method's fit."""

from collections.abc import Iterator
from functools import partial

from analysis._curves import NEUTRAL, draw_fit, gallery
from smoothbench.reporting import Plot, Study
from smoothbench.reporting.digits import listed
from smoothbench.reporting.text import HERE


def findings(study: Study) -> str:
    who = "each method" if len(study.methods) > 1 else study.names(study.methods)
    each = "each" if study.scenarios["function"].nunique() > 1 else "the"
    return f"{HERE} shows one simulated data set for {each} test function, with the fit of {who}."


def figure(study: Study) -> Iterator[Plot]:
    factors = ["function", "noise", "design"] if study.config.costly_analyses else ["function"]
    scenarios = (
        study.scenarios if study.view.scenarios else study.scenarios.drop_duplicates(factors)
    )
    keys = scenarios["scenario"].tolist()
    alike = len({tuple(study.sizes(key)) for key in keys}) == 1
    sizes = f", with {listed(study.sizes(keys[0]))}" if alike else ""
    caption = f"The true function, the data and the fit (thick line){sizes}. {NEUTRAL}"

    def title(key: str, _: str) -> str:
        return study.setting(key) if alike else study.describe(key)

    data = study.examples[study.examples["scenario"].isin(keys)]
    return gallery(study, data, "scenario", title, partial(draw_fit, study), caption)
