"""Overall ranking, by the geometric mean over scenarios of the MSE ratio."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from analysis._compare import BASES, Draws
from smoothbench.reporting import Bold, Row, Study, Table
from smoothbench.reporting.digits import EMPTY, brief, counted, interval, listed
from smoothbench.reporting.paired import among_best, compare
from smoothbench.reporting.study import legend_of, marked

ORDER = 11


@lru_cache(maxsize=1)
def rank(study: Study) -> pd.DataFrame:
    """A ranking for each set of scenarios to which some method applies, the largest set first.

    Means over different scenarios cannot be compared, so each ranking holds just the methods that
    apply to its whole set. The sets never depend on failures, which would drop a method's worst.
    """
    values = Draws.of(study).values
    applies = values["skipped"].min(axis=2) == 0
    sets = sorted(dict.fromkeys(map(tuple, applies.T)), key=lambda members: -sum(members))
    rows = []
    for members in map(np.array, filter(any, sets)):
        entered = np.flatnonzero(applies[members].all(axis=0))
        names = [study.methods[i] for i in entered]
        owners = [study.methods[i] for i in entered if (applies[:, i] == members).all()]
        scope = f"All {counted(len(members), 'scenario')}" if len(members) > 1 else "One scenario"
        if not members.all():
            scope = f"The {counted(members.sum(), 'scenario')} open to {study.names(owners)}"
        failed, skipped = (values[k][members][:, entered] for k in ("failed", "skipped"))
        test = all(compress(study.testable.values(), members))
        for measure in BASES if len(entered) > 1 else []:
            losses = values[measure][members][:, entered].swapaxes(0, 1)
            complete = ~np.isnan(losses).any(axis=(1, 2))
            bases = [name for name, whole in zip(names, complete, strict=True) if whole]
            base = study.reference if study.reference in bases else [*bases, names[0]][0]
            best = among_best(losses) & test
            for i, method in enumerate(names):
                found = compare(losses[i], losses[names.index(base)], test)
                rows.append(
                    {"scenarios": scope, "measure": measure, "method": method, "against": base}
                    | {"failures": int(failed[:, i].sum()), "complete": complete[i]}
                    | {"not_applicable": int(skipped[:, i].sum()), "ok": found.pairs}
                    | {key: asdict(found)[key] for key in ("ratio", "low", "high")}
                    | {"se": found.se, "among_best": best[i]}
                )
    data = pd.DataFrame(rows)
    if rows:
        ranked = data["ratio"].where(data["complete"]).round(7)
        data["rank"] = ranked.groupby([data["scenarios"], data["measure"]]).rank(method="min")
    return data


def blocks(study: Study) -> Iterator[tuple[str, list[Any]]]:
    """Each ranking's heading, and its rows from the best to the unranked."""
    data = rank(study)
    for _, block in data.groupby(["scenarios", "measure"], sort=False) if len(data) else []:
        rows: list[Any] = list(block.sort_values("rank", kind="stable").itertuples())
        if block["ratio"].notna().sum() > 1 or rows[0].measure == "mse":
            basis = "as tuned" if rows[0].measure == "mse" else "at the best λ"
            yield f"{rows[0].scenarios}, {basis}, against {study.label(rows[0].against)}", rows


def findings(study: Study) -> Iterator[str]:
    for heading, rows in blocks(study):
        ranked = [f"{brief(r.ratio, r.se)} for {study.label(r.method)}" for r in rows if r.complete]
        failing = [row.method for row in rows if row.failures]
        if ranked and rows[0].measure == "mse":
            text = f"{heading}: the geometric-mean MSE ratio is {listed(ranked)}."
            yield text + (f" Unranked for failed fits: {study.names(failing)}." if failing else "")


def cells(row: Any) -> list[str]:
    text = "1" if row.method == row.against else interval(row.ratio, row.low, row.high, row.se)
    place = f"{row.rank:.0f}" if row.complete else EMPTY
    return [place, marked(Bold(text) if row.among_best else text, row)]


def table(study: Study) -> Table:
    rows = [
        Row([study.label(row.method)], cells(row), heading)
        for heading, block in blocks(study)
        for row in block
    ]
    notes = [
        "In brackets: 95% intervals for the Monte Carlo error; the scenarios are taken as fixed.",
        "A block holds only methods that apply to all of its scenarios.",
        "Bold: the lowest, and all that cannot be told from it (Holm-adjusted, 5% level).",
        *legend_of(rows),
        *study.reasons("mse_oracle", "mse_se"),
    ]
    return Table(["Method"], ["Rank", "MSE ratio"], rows, rank(study), notes=notes)
