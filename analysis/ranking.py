"""Overall ranking, by the geometric mean over scenarios of the MSE ratio."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pandas as pd

from analysis._compare import BASES
from analysis._rank import BOLD, fields, standings
from smoothbench.reporting import Bold, Row, Study, Table
from smoothbench.reporting.digits import EMPTY, brief, interval, listed
from smoothbench.reporting.study import legend_of, marked

ORDER = 12


@lru_cache(maxsize=1)
def rankings(study: Study) -> dict[str, pd.DataFrame]:
    """Each ranking under its heading, from the best method to the unranked."""
    found = {}
    for field in fields(study):
        for measure, basis in zip(BASES, ["as tuned", "at the best λ"], strict=True):
            data = standings(study, field, measure).sort_values("rank", kind="stable")
            if measure == "mse" or data["ratio"].count() > 1:
                found[f"{field.name}, {basis}, against {study.names(data['against'])}"] = data
    return found


def findings(study: Study) -> Iterator[str]:
    for heading, data in rankings(study).items():
        rows: list[Any] = list(data.dropna(subset="rank").itertuples())
        if len(rows) > 1 and rows[0].measure == "mse":
            each = [f"{brief(row.ratio, row.se)} for {study.label(row.method)}" for row in rows]
            text = f"{heading}: the geometric-mean MSE ratio is {listed(each)}."
            unranked = study.names(data.loc[data["rank"].isna(), "method"])
            yield text + f" Unranked, since fits are missing: {unranked}." * bool(unranked)


def line(study: Study, heading: str, row: Any) -> Row:
    text = "1" if row.method == row.against else interval(row.ratio, row.low, row.high, row.se)
    place = f"{row.rank:.0f}" if row.rank > 0 else EMPTY
    cells = [place, marked(Bold(text) if row.among_best else text, row)]
    return Row([study.label(row.method)], cells, heading)


def table(study: Study) -> Table | None:
    blocks = rankings(study)
    if not blocks:
        return None
    rows = [line(study, name, row) for name, data in blocks.items() for row in data.itertuples()]
    notes = [
        "In brackets: 95% intervals for the Monte Carlo error; the scenarios are taken as fixed.",
        "A block holds only methods that apply to all of its scenarios.",
        BOLD,
        *legend_of(rows),
        *study.reasons("mse_oracle", "mse_se"),
    ]
    return Table(["Method"], ["Rank", "MSE ratio"], rows, pd.concat(blocks.values()), notes=notes)
