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
    caption = (
        "The truth, the data and each method's fit, at the first sample size and noise level of "
        f"the study ({', '.join(study.sizes(study.keys[0]))}). {NEUTRAL}"
    )
    draw = partial(draw_fit, study)
    return gallery(study, data, "scenario", lambda key, _: study.setting(key), draw, caption)
