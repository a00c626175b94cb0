"""The keys of a study's config that decide how it is shown. None of them changes a fit."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from smoothbench.reporting import catalog

# All that another config file takes from config/config.yaml. A claim is each study's own.
INHERITED = ("journal", "labels", "math_labels", "phrases", "colours", "reference")

T = TypeVar("T")
Listed = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


def _colour(colour: str) -> str:
    if re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        return colour
    from matplotlib.colors import to_hex  # slow to import, so only for named colours

    return to_hex(colour)


def _paired_dollars(label: str) -> str:
    if label.count("$") % 2:
        raise ValueError("mathematics goes between two $ signs")
    return label


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class View(_Keys):
    """What one table or figure shows. An empty list stands for all, in the study's order."""

    methods: Listed[str] = []
    # Each is a function's name, a scenario's key with * for anything, or a map such as {n: 500}.
    scenarios: Listed[str | dict[str, Any]] = []
    width: Annotated[float, Field(ge=40, le=400)] | None = None  # in mm
    measure: str | None = None


class Presentation(_Keys):
    journal: str = "elsevier"
    labels: dict[str, str] = {}
    math_labels: dict[str, Annotated[str, AfterValidator(_paired_dollars)]] = {}
    phrases: Listed[str] = []  # labels as they stand in a sentence: "the adaptive P-spline"
    colours: dict[str, Annotated[str, AfterValidator(_colour)]] = {}
    reference: str | None = None  # the denominator of ratios; by default the first method
    claim: str | None = None  # the method that is claimed to beat the others
    measure: str = "mse"  # the column of fits.csv on which methods are compared
    precision: Annotated[float, Field(gt=0, lt=1)] = 0.05  # wanted of a ratio, relative
    costly_analyses: bool = False
    skip_analyses: Listed[str] = []
    section: Listed[str] | None = None  # what goes in section.tex; see analysis/contents.yaml
    show: dict[str, View] = {}

    def label(self, name: str) -> str:
        """What tables and figures call a method, function, noise, design or application."""
        return self.labels.get(name, name)

    def view(self, name: str) -> View:
        """The entry of `show` for `tables/mse`, which may also stand under `mse`."""
        return self.show.get(name) or self.show.get(name.rpartition("/")[2]) or View()


def check(config: Presentation, root: Path) -> None:
    """Raise a ValueError at the first name that is no journal or analysis of the study."""
    _known("journal", [config.journal], [p.stem for p in root.glob("analysis/journals/*.yaml")])
    names = {name for m in getattr(config, "measure_names", []) for name in (m, f"tables/{m}")}
    for analysis in catalog.analyses(root).values():
        names |= {analysis.name, analysis.stem}
        names |= {f"{kind}/{analysis.stem}" for kind in analysis.kinds}
    _known("analysis", [*config.skip_analyses, *(config.section or []), *config.show], names)


def _known(kind: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = get_close_matches(name.lower(), known, 1)
            hint = f"did you mean {close[0]!r}?" if close else "choose from "
            raise ValueError(
                f"unknown {kind} {name!r}; {hint}{'' if close else ', '.join(sorted(known))}"
            )
