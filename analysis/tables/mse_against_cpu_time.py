"""The CPU time of one fit, in milliseconds."""

from typing import Any

from analysis._means import times, what_is_timed
from smoothbench.reporting import Study, Table
from smoothbench.reporting.digits import EMPTY, magnitude

TITLE = "CPU time"


def cell(row: Any) -> str:
    places = max(0, 1 - magnitude(row.cpu_ms))
    text = f"{row.cpu_ms:.{places}f} [{row.cpu_ms_low:.{places}f}, {row.cpu_ms_high:.{places}f}]"
    return text if row.cpu_ms >= 0 else EMPTY


def table(study: Study) -> Table:
    notes = ["Medians, with quartiles in brackets.", what_is_timed(study)]
    return study.table(times(study.fits, "scenario", "method"), {"Time": cell}, notes=notes)
