"""The keys of a study's config, their defaults and their limits."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

from smoothbench.reporting.presentation import Presentation

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _distinct(values: list[Any]) -> list[Any]:
    names = [getattr(value, "name", value) for value in values]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"{name!r} is listed twice")
    return values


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
Options = dict[str, JsonValue]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {"name": data}
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class Entry(Model):
    """A method, function, noise or design. A bare name is short for `{name: ...}`."""

    name: Name
    plugin: str = ""  # the file's stem, or the kind of noise or design; by default the name
    options: Options = {}
    label: str | None = None

    @model_validator(mode="after")
    def _plugin_defaults_to_name(self) -> Self:
        self.plugin = self.plugin or self.name
        return self


class Grid(Model):
    """Methods crossed with scenarios. In an exhibit, an empty field takes the study's value."""

    methods: Several[Entry] = []
    functions: Several[Entry] = []
    sample_sizes: Several[Size] = []
    snr: Several[Positive] | None = None
    sigma: Several[Positive] | None = None
    noise: Several[Entry] = []
    design: Several[Entry] = []
    replicates: Count = 100

    @model_validator(mode="after")
    def _one_noise_level(self) -> Self:
        if self.snr and self.sigma:
            raise ValueError("give snr or sigma, not both")
        return self


class Application(Model):
    """Real data: columns `x` and `y` of a CSV `file`, or a `dataset` that a package supplies."""

    name: Name
    file: str | None = None
    dataset: Literal["ecg"] | None = None
    x: str = "x"
    y: str = "y"
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    folds: Annotated[int, Field(ge=2, le=10_000)] = 10
    label: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.dataset is None):
            raise ValueError("give either a file or a dataset")
        return self


class Config(Grid, Presentation):
    """A whole study. `smoothbench.study.configure.load` fills in what a file leaves out."""

    name: Name
    seed: Annotated[int, Field(ge=0), BeforeValidator(_not_boolean)] = 2017
    options: dict[str, Options] = {}
    exhibits: dict[Name, Grid] = {}
    applications: Annotated[list[Application], AfterValidator(_distinct)] = []

    timeout: Annotated[Positive, Field(le=1e7)] = 600
    batch_size: Count | None = None
    job_size: Count | None = None

    @property
    def method_names(self) -> list[str]:
        return [method.name for method in self.methods]
