"""Geometric-mean ratios of the study's measure over sets of scenarios."""

from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis._compare import Draws, loss_name
from smoothbench.reporting import Bold, Study
from smoothbench.reporting.digits import brief, counted, interval, listed, percent
from smoothbench.reporting.paired import among_best, compare
from smoothbench.reporting.study import marked

BOLD = "Bold: the lowest, and all within 1% of it or not significantly worse (Holm, 5% level)."
INTERVALS = "In brackets: 95% Monte Carlo intervals, unless they are too narrow to print."


class Field(NamedTuple):
    """Some scenarios, as a mask, and the methods that apply to all of them."""

    name: str
    scenarios: NDArray[np.bool_]
    methods: list[str]


def fields(study: Study, draws: Draws) -> Iterator[Field]:
    """A field for each set of scenarios to which some method applies, the largest first.

    Means over different scenarios cannot be compared, so a method enters only where it applies
    throughout. The sets never depend on failures, which would drop a method's worst cases.
    """
    shown = np.isin(draws.keys, study.keys)
    columns = [draws.methods.index(method) for method in study.methods]
    applies = (draws.skipped[:, columns].min(axis=2) == 0) & shown[:, None]
    sets = sorted(dict.fromkeys(map(tuple, applies.T)), key=lambda members: -sum(members))
    for members in map(np.array, filter(any, sets)):
        name = f"All {counted(shown.sum(), 'scenario')}" if shown.sum() > 1 else "One scenario"
        if members.sum() < shown.sum():
            owners = compress(study.methods, (members == applies.T).all(axis=1))
            name = f"The {counted(members.sum(), 'scenario')} open to {study.names(owners)}"
        methods = list(compress(study.methods, applies[members].all(axis=0)))
        if len(methods) > 1:
            yield Field(name, members, methods)


def standings(study: Study, draws: Draws, field: Field, oracle: bool = False) -> pd.DataFrame:
    """Each method's ratio to the reference, or to the first complete method if that is not one."""
    entered = [draws.methods.index(method) for method in field.methods]
    losses, failed, skipped = (
        values[field.scenarios][:, entered].swapaxes(0, 1)
        for values in (draws.oracle if oracle else draws.losses, draws.failed, draws.skipped)
    )
    complete = np.isnan(losses).sum(axis=(1, 2)) == 0
    lacks_measure = (np.isnan(losses) & (failed + skipped == 0)).any(axis=(1, 2))
    bases = list(compress(field.methods, complete)) or field.methods
    base = study.reference if study.reference in bases else bases[0]
    test = all(compress(draws.testable.values(), field.scenarios))
    found = [compare(own, losses[field.methods.index(base)], test) for own in losses]
    columns: dict[str, Any] = {
        "scenarios": field.name,
        "measure": "mse_oracle" if oracle else study.measure,
        "method": field.methods,
        "against": base,
        **{key: [getattr(r, key) for r in found] for key in ("ratio", "se", "low", "high")},
        "among_best": among_best(losses) & test,
        "ok": [r.pairs for r in found],
        "failures": np.where(lacks_measure, 0, failed.sum(axis=(1, 2))).astype(int),
        "not_applicable": skipped.sum(axis=(1, 2)).astype(int),
    }
    data = pd.DataFrame(columns)
    return data.assign(rank=data["ratio"].where(complete).round(7).rank(method="min"))


def standing(row: Any) -> str:
    """A row of `standings` as a table's cell."""
    text = "1" if row.method == row.against else interval(row.ratio, row.low, row.high, row.se)
    return marked(Bold(text) if row.among_best else text, row)


def winners(study: Study) -> str:
    """Which method is best on which test function, and by how much."""
    draws, loss = Draws.of(study), loss_name(study)
    led: dict[str | None, dict[str, pd.DataFrame]] = {}  # by the clear winner, if there is one
    left_out: list[str] = []
    for function in study.scenarios["function"].unique():
        members = (study.scenarios["function"] == function).to_numpy()
        data = standings(study, draws, Field("", members, study.methods))
        left_out += data.loc[data["rank"].isna(), "method"].tolist()
        data = data.dropna(subset="rank").sort_values("rank")
        if len(data) > 1:
            clear = data["among_best"].sum() < 2
            led.setdefault(data["method"].iloc[0] if clear else None, {})[function] = data
    tied, sentences = led.pop(None, {}), []
    average = " on average" if len(study.keys) > study.scenarios["function"].nunique() else ""
    lowest = "lowest" if len(study.methods) > 2 else "lower"
    for winner, found in sorted(led.items(), key=lambda group: -len(group[1])):
        gaps = [1 - data["ratio"].iloc[0] / data["ratio"].iloc[1] for data in found.values()]
        seconds = {data["method"].iloc[1] for data in found.values()}
        everywhere = len(found) == study.scenarios["function"].nunique() > 1
        each = "each function of the main study" if study.fairness else "each test function"
        sentences.append(
            f"On {each if everywhere else study.names(found)}, "
            f"{study.names([winner])} has the {lowest} {loss}{average}, "
            f"{percent(gaps)} below that of "
            f"{study.names(seconds) if len(seconds) == 1 else 'the runner-up'}."
        )
    if tied:
        sentences.append(f"No method is clearly best on {study.names(tied, 'or')}.")
    if sentences and left_out:
        sentences.append(f"We do not rank {study.names(left_out, 'or')} where values are missing.")
    return " ".join(sentences)


def overall(study: Study, scope: str = "all scenarios", known_as: str = "") -> str:
    """The ranking in a sentence. `known_as` is a short name for the ratio to the reference."""
    draws = Draws.of(study)
    for field in fields(study, draws):
        data = standings(study, draws, field).dropna(subset="rank").sort_values("rank")
        rows: list[Any] = list(data[data["method"] != data["against"]].itertuples())
        if rows and field.scenarios.all():
            each = [f"{brief(row.ratio, row.se)} for {study.phrase(row.method)}" for row in rows]
            ends = f"is {listed(each)}" if len(each) <= 4 else f"runs from {each[0]} to {each[-1]}"
            ratio = f"the ratio of {loss_name(study)} to that of {study.phrase(rows[0].against)}"
            ratio = known_as if known_as and rows[0].against == study.reference else ratio
            mean = f"Over {scope}, the geometric mean of " if len(study.keys) > 1 else ""
            return f"{mean}{ratio} {ends}."
    return ""
