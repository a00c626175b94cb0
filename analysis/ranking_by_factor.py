"""Geometric-mean MSE ratio, as tuned, at each level of each factor of the study."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis._rank import BOLD, Field, fields, standings
from smoothbench.reporting import Bold, Row, Study, Table
from smoothbench.reporting.digits import estimate
from smoothbench.reporting.study import legend_of, marked

ORDER = 13


def levels(study: Study, field: Field) -> Iterator[tuple[str, str, Field]]:
    """The parts of a field, by each factor that varies in it."""
    factors = {"function": "Function", "n": "n", study.level: study.stubs[1]}
    for column, factor in (factors | {"noise": "Noise", "design": "Design"}).items():
        values = study.scenarios[column]
        present = values[field.scenarios].unique()
        for value in present if len(present) > 1 else []:
            level = study.label(value) if isinstance(value, str) else f"{value:.10g}"
            members = field.scenarios & (values == value).to_numpy()
            yield factor, level, field._replace(scenarios=members)


def cell(row: Any) -> str:
    if row is None:
        return "n/a"
    text = "1" if row.method == row.against else estimate(row.ratio, row.se)
    return marked(Bold(text) if row.among_best else text, row)


def table(study: Study) -> Table | None:
    rows, frames = [], []
    for field in fields(study):
        for factor, level, part in levels(study, field):
            data = standings(study, part, "mse")
            found = {row.method: row for row in data.itertuples()}
            cells = [cell(found.get(method)) for method in study.methods]
            rows.append(Row([factor, level], cells, field.name))
            frames.append(data.assign(factor=factor, level=level))
    if not rows:
        return None
    notes = [
        f"Ratios are to the method shown as 1: {study.label(study.reference)}, wherever all its "
        "fits exist. Monte Carlo standard errors are in parentheses.",
        BOLD,
        *legend_of(rows),
        *study.reasons("mse_se"),
    ]
    heads = [study.label(method) for method in study.methods]
    return Table(["", ""], heads, rows, pd.concat(frames), notes=notes)
