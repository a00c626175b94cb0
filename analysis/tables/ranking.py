"""Overall ranking, by the geometric mean over scenarios of the ratio to the reference."""

from typing import Any

import pandas as pd

from analysis._compare import Draws, loss_name
from analysis._rank import BOLD, INTERVALS, fields, overall, standing, standings
from smoothbench.reporting import Row, Study, Table
from smoothbench.reporting.digits import EMPTY
from smoothbench.reporting.study import legend_of
from smoothbench.reporting.text import HERE


def findings(study: Study) -> list[str]:
    return [f"{HERE} ranks the methods. {text}" for text in [overall(study)] if text]


def line(study: Study, heading: str, row: Any) -> Row:
    cells = [f"{row.rank:.0f}" if row.rank > 0 else EMPTY, standing(row)]
    return Row([study.label(row.method)], cells, heading)


def table(study: Study) -> Table | None:
    draws, blocks = Draws.of(study), {}
    for field in fields(study, draws):
        for oracle in [False, True] if study.measure == "mse" else [False]:
            data = standings(study, draws, field, oracle).sort_values("rank", kind="stable")
            if not oracle or data["ratio"].count() > 1:
                basis = "at the best λ" if oracle else "as tuned"
                blocks[f"{field.name}, {basis}, against {study.names(data['against'])}"] = data
    if not blocks:
        return None
    rows = [line(study, name, row) for name, data in blocks.items() for row in data.itertuples()]
    notes = [
        f"{INTERVALS} The scenarios are taken as fixed.",
        BOLD,
        *legend_of(rows),
        *study.reasons(study.measure, f"{study.measure}_se"),
    ]
    caption = (
        f"Overall ranking, by the geometric mean over scenarios of the ratio of {loss_name(study)}."
    )
    return Table(["Method"], ["Rank", "Ratio"], rows, pd.concat(blocks.values()), caption, notes)
