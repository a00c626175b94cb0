"""The counterpart of Figure 1 of Yang and Hong (2017)."""

from collections.abc import Iterator
from functools import partial

from analysis._curves import NEUTRAL, draw_fit, gallery
from smoothbench.reporting import Plot, Study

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
    title = study.describe if len(keys) > 1 else lambda _: ""
    return gallery(study, exhibit.examples, "scenario", title, partial(draw_fit, study), caption)
