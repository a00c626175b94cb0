"""The methods and scenarios that the fairness exhibits add, beside the study's own."""

import numpy as np
import pandas as pd

from analysis._compare import Draws
from analysis._means import means_table, with_errors
from smoothbench.reporting import Study, Table
from smoothbench.reporting.paired import among_best, mean_se

TITLE = "Added methods and scenarios"


def table(study: Study) -> Table | None:
    draws = Draws.with_exhibits(study, study.whole.fairness)
    if not draws:
        return None
    rows = []
    for s, (scenario, test) in enumerate(draws.testable.items()):
        best = among_best(draws.losses[s]) & test
        for m in np.flatnonzero(~np.isnan(draws.failed[s, :, 0])):
            failed, skipped = int(draws.failed[s, m].sum()), int(draws.skipped[s, m].sum())
            mean, se = mean_se(draws.values[s, m])
            counts = draws.replicates - failed - skipped, failed, skipped
            rows.append(
                (scenario, draws.methods[m], mean, se if test else np.nan, best[m], *counts)
            )
    measure = study.measure
    names = [measure, f"{measure}_se", "among_best", "ok", "failures", "not_applicable"]
    data = study.narrowed(pd.DataFrame(rows, columns=["scenario", "method", *names]))
    caption = f"The {study.measure_name(measure)} with the added methods and scenarios."
    return means_table(study, data, measure, caption, [with_errors(draws.replicates)])
