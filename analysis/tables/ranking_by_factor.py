"""The geometric-mean ratio to the reference at each level of each factor of the study."""

from collections.abc import Iterator

import pandas as pd

from analysis._compare import Draws, loss_name
from analysis._rank import BOLD, INTERVALS, Field, fields, standing, standings
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.labels import LEVELS
from smoothbench.reporting.study import legend_of


def levels(study: Study, field: Field) -> Iterator[tuple[str, str, Field]]:
    """The parts of a field, by each factor that varies in it."""
    scenarios = study.whole.scenarios
    factors = {"function": "Function", "n": "n", **LEVELS, "noise": "Noise", "design": "Design"}
    for column, factor in factors.items():
        values = scenarios[column]
        values = values.where(scenarios["level"] == column) if column in LEVELS else values
        present = values[field.scenarios].dropna().unique()
        for value in present if len(present) > 1 else []:
            level = study.label(value) if isinstance(value, str) else f"{value:.10g}"
            members = field.scenarios & (values == value).to_numpy()
            yield factor, level, field._replace(scenarios=members)


def table(study: Study) -> Table | None:
    draws, rows, frames = Draws.of(study), [], []
    for field in fields(study, draws):
        for factor, level, part in levels(study, field):
            data = standings(study, draws, part)
            found = {row.method: row for row in data.itertuples()}
            cells = [standing(found[m]) if m in found else "n/a" for m in study.methods]
            rows.append(Row([factor, level], cells, field.name))
            frames.append(data.assign(factor=factor, level=level))
    if not rows:
        return None
    notes = [
        f"Ratios are to the method shown as 1: {study.phrase(study.reference)}, wherever all its "
        "fits exist.",
        INTERVALS,
        BOLD,
        *legend_of(rows),
        *study.reasons(f"{study.measure}_se"),
    ]
    if not study.config.crossed:
        notes.append("The scenarios are not a full cross, so levels differ in other factors too.")
    heads = [study.label(method) for method in study.methods]
    caption = f"The geometric-mean ratio of {loss_name(study)} at each level of each factor."
    return Table(["Factor", "Level"], heads, rows, pd.concat(frames), caption, notes)
