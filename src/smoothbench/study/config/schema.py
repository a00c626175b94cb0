"""The keys of a study's config, their defaults and their limits."""

import re
from collections import Counter
from math import prod
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    model_validator,
)

from smoothbench.reporting.presentation import Presentation

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    # An item with a grid stands for others, whose names are checked when they have been made.
    names = [getattr(value, "name", value) for value in values if not getattr(value, "grid", None)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name!r} is listed twice")
    return values


def _increasing(ends: tuple[float, float]) -> tuple[float, float]:
    if not ends[0] < ends[1]:
        raise ValueError("a domain is [lower, upper]")
    return ends


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    return value


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[^\s.-][^/\\{},\x00-\x1f]*", name):
        raise ValueError("a name cannot start with . or -, nor hold a slash, brace or comma")
    return name


Several = Annotated[
    list[T], Field(min_length=1), BeforeValidator(_as_list), AfterValidator(_distinct)
]
Name = Annotated[str, AfterValidator(_file_name)]
Count = Annotated[int, Field(ge=1, le=10_000_000), BeforeValidator(_not_boolean)]
Size = Annotated[int, Field(ge=5, le=1_000_000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Domain = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_increasing)]
Options = dict[str, JsonValue]

# The keys that list plugins, each with the folder of its files.
FOLDERS = {
    "methods": "methods",
    "functions": "functions",
    "noise": "noises",
    "design": "designs",
    "measures": "measures",
}
DERIVED = {"family", "setting", "application_options"}  # keys that `load` sets, and no file


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {"name": data}
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class Entry(Model):
    """A plugin with its options. A bare name is short for `{name: ...}`."""

    name: Name = ""
    plugin: str = ""  # the file's stem. Either of the two defaults to the other
    options: Options = {}
    label: str | None = None
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1), BeforeValidator(_as_list)]] = {}
    inputs: Annotated[list[str], BeforeValidator(_as_list)] = []  # files that it opens from C
    family: str | None = None  # the name of the item whose `grid` made this one
    setting: Options = {}  # its place in that grid

    @model_validator(mode="after")
    def _name_and_plugin(self) -> Self:
        if not (self.name or self.plugin):
            raise ValueError("give a name")
        self.name, self.plugin = self.name or _file_name(self.plugin), self.plugin or self.name
        return self


class MethodEntry(Entry):
    """`options` are those of the simulation. `options_for` adds to them in the places it names."""

    options_for: dict[str, Options] = {}
    application_options: Options = {}


class DesignEntry(Entry):
    redraw: bool | None = None


class ScenarioItem(Model):
    """An item of `scenarios`, which stands for every combination of its values."""

    name: Name | None = None
    label: str | None = None
    function: Several[Entry] | None = None
    n: Several[Size] | None = None
    snr: Several[Positive] | None = None
    sigma: Several[Positive] | None = None
    noise: Several[Entry] | None = None
    design: Several[DesignEntry] | None = None
    domain: Domain | None = None


class Scenario(Model):
    """One scenario, with nothing left out. Under a noise that sets its own level, as Poisson noise
    does, it has neither `snr` nor `sigma`."""

    name: str
    function: Entry
    n: int
    snr: float | None = None
    sigma: float | None = None
    noise: Entry
    design: DesignEntry
    domain: Domain


class _Lists(Model):
    methods: Several[MethodEntry] = []
    functions: Several[Entry] = []
    sample_sizes: Several[Size] = []
    snr: Several[Positive] | None = None
    sigma: Several[Positive] | None = None
    noise: Several[Entry] = []
    design: Several[DesignEntry] = []
    domain: Domain | None = None
    redraw: bool | None = None
    replicates: Count = 100
    path: bool = True
    examples: bool = True


class Application(Model):
    """Real data: columns `x` and `y` of a CSV `file`, or a `dataset` that a package supplies."""

    name: Name
    file: str | None = None
    dataset: Literal["ecg"] | None = None
    x: str = "x"
    y: str = "y"
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    header: bool | None = None
    row_names: bool | None = None
    sheet: str | None = None
    folds: Annotated[int, Field(ge=2, le=10_000)] = 10
    label: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    description: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.dataset is None):
            raise ValueError("give either a file or a dataset")
        return self


class _Settings(Presentation, Model):
    name: Name
    seed: Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)] = 2017
    measures: Annotated[list[Entry], BeforeValidator(_as_list), AfterValidator(_distinct)] = []
    options: dict[str, Options] = {}
    options_for: dict[str, dict[str, Options]] = {}
    applications: Annotated[list[Application], AfterValidator(_distinct)] = []
    timeout: Annotated[Positive, Field(le=1e7)] = 600
    keep_curves: bool = True
    batch_size: Count | None = None
    job_size: Count | None = None


class WrittenGrid(_Lists):
    """An exhibit as it is written. A key that is left out takes the study's value."""

    scenarios: Annotated[list[ScenarioItem], BeforeValidator(_as_list)] = []


class WrittenConfig(WrittenGrid, _Settings):
    """A study as it is written."""

    exhibits: dict[Name, WrittenGrid] = {}


class Grid(_Lists):
    """The methods and scenarios of a study or an exhibit. The lists hold all that these use."""

    scenarios: list[Scenario] = []  # empty in a results folder of format 1

    @property
    def method_names(self) -> list[str]:
        return [method.name for method in self.methods]

    @property
    def crossed(self) -> bool:
        """Whether the scenarios are all the combinations of the lists, on one domain."""
        sizes = [len(axis) for axis in (self.functions, self.sample_sizes, self.noise, self.design)]
        levels = {(scenario.snr, scenario.sigma) for scenario in self.scenarios}
        domains = {scenario.domain for scenario in self.scenarios}
        return len(domains) <= 1 and len(self.scenarios) == prod(sizes) * len(levels)


class Config(Grid, _Settings):
    """A whole study with nothing left out, as `load` gives it and config.json holds it."""

    exhibits: dict[str, Grid] = {}

    @property
    def measure_names(self) -> list[str]:
        return [measure.name for measure in self.measures]
