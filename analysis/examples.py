"""The truth, the data and each method's fit."""

from collections.abc import Iterator
from functools import partial

from analysis._curves import NEUTRAL, draw_fit, gallery
from smoothbench.reporting import Plot, Study

ORDER = 16


def figure(study: Study) -> Iterator[Plot]:
    every = study.config.costly_analyses
    firsts = study.scenarios.drop_duplicates(
        ["function", "noise", "design"] if every else "function"
    )
    data = study.examples[study.examples["scenario"].isin(firsts["scenario"])]
    sizes = {study.describe(key).removeprefix(study.setting(key)) for key in firsts["scenario"]}
    caption = (
        f"The truth, the data and each method's fit, at the first sample size and noise level of "
        f"the study ({sizes.pop().removeprefix(', ')}). {NEUTRAL}"
    )
    return gallery(study, data, "scenario", study.setting, partial(draw_fit, study), caption)
