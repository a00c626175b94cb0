"""Geometric-mean MSE ratios over sets of scenarios."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis._compare import Draws
from smoothbench.reporting import Study
from smoothbench.reporting.digits import counted
from smoothbench.reporting.paired import among_best, compare

BOLD = "Bold: the lowest, and all that cannot be told from it (Holm-adjusted, 5% level)."


class Field(NamedTuple):
    """Some scenarios, as a mask, and the methods that apply to all of them."""

    name: str
    scenarios: NDArray[np.bool_]
    methods: list[str]


draws = lru_cache(maxsize=1)(Draws.of)


def fields(study: Study) -> Iterator[Field]:
    """A field for each set of scenarios to which some method applies, the largest first.

    Means over different scenarios cannot be compared, so a method enters only where it applies
    throughout. The sets never depend on failures, which would drop a method's worst cases.
    """
    applies = draws(study).values["skipped"].min(axis=2) == 0
    sets = sorted(dict.fromkeys(map(tuple, applies.T)), key=lambda members: -sum(members))
    for members in map(np.array, filter(any, sets)):
        name = f"All {len(members)} scenarios" if len(members) > 1 else "The one scenario"
        if not members.all():
            owners = compress(study.methods, (members == applies.T).all(axis=1))
            name = f"The {counted(members.sum(), 'scenario')} open to {study.names(owners)}"
        methods = list(compress(study.methods, applies[members].all(axis=0)))
        if len(methods) > 1:
            yield Field(name, members, methods)


def standings(study: Study, field: Field, measure: str) -> pd.DataFrame:
    """Each method's ratio to the reference, or to the first complete method if that is not one."""
    entered = [study.methods.index(method) for method in field.methods]
    losses, failed, skipped = (
        draws(study).values[k][field.scenarios][:, entered].swapaxes(0, 1)
        for k in (measure, "failed", "skipped")
    )
    complete = np.isnan(losses).sum(axis=(1, 2)) == 0
    lacks_measure = (np.isnan(losses) & (failed + skipped == 0)).any(axis=(1, 2))
    bases = list(compress(field.methods, complete)) or field.methods
    base = study.reference if study.reference in bases else bases[0]
    test = all(compress(study.testable.values(), field.scenarios))
    found = [compare(own, losses[field.methods.index(base)], test) for own in losses]
    columns: dict[str, Any] = {
        "scenarios": field.name,
        "measure": measure,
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
