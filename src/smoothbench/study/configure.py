"""From config files and `--config` overrides to a complete, checked `Config`."""

import difflib
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from smoothbench.reporting import presentation
from smoothbench.reporting.presentation import INHERITED
from smoothbench.study import StudyError, plugins, scenarios
from smoothbench.study.config import Application, Config, Entry, Grid

MAX_FITS = 50_000_000
AXES = ("methods", "functions", "noise", "design")
PRESENTATION = tuple(presentation.Presentation.model_fields)
DEFAULTS = {
    "methods": ["all"],
    "functions": ["mexican_hat", "doppler", "blocks"],
    "sample_sizes": [500, 1000],
    "noise": ["gaussian"],
    "design": ["grid"],
}


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, and refuses a repeated key, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.YAMLError(
                    f"{key.value!r} is set again on line {key.start_mark.line + 1}"
                )
        return super().construct_mapping(node, deep)


_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))


def read(root: Path, files: Sequence[Path], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The unchecked settings: `files` in order, or else config/config.yaml, then `overrides`."""
    default = root / "config" / "config.yaml"
    settings = {"name": (files or [default])[-1].stem, **DEFAULTS}
    if files and default.exists():
        settings |= {key: value for key, value in _read_file(default).items() if key in INHERITED}
    for layer in [*map(_read_file, files or [default]), _retype(overrides)]:
        if layer.keys() & {"snr", "sigma"}:
            settings |= {"snr": None, "sigma": None}
        settings = _merge(settings, {k: v for k, v in layer.items() if (k, v) != ("name", None)})
    return settings


def load(root: Path, files: Sequence[Path] = (), overrides: Mapping[str, Any] = {}) -> Config:
    """The config with every default filled in, or a StudyError that names the first fault."""
    try:
        config = _resolve(Config.model_validate(read(root, files, overrides)), root)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        where = ".".join(str(part) for part in error["loc"] if isinstance(part, str))
        if error["type"] == "extra_forbidden":
            models = (Config,) if len(error["loc"]) == 1 else (Grid, Entry, Application)
            keys = {key for model in models for key in model.model_fields}
            raise unknown("key", where, keys) from None
        got = "" if isinstance(error["input"], dict) else f" (got {error['input']!r})"
        problem = error["msg"].removeprefix("Value error, ")
        raise StudyError(f"{where or 'config'}: {problem}{got}") from None
    # A file may name a method that this run leaves out, but one typed for this run is a mistake.
    for key in "reference", "claim":
        if overrides.get(key) and str(overrides[key]) not in (*config.method_names, "null"):
            raise unknown(f"method under {key}:", str(overrides[key]), config.method_names)
    return config


def unknown(kind: str, name: str, known: Collection[str]) -> StudyError:
    close = difflib.get_close_matches(name.rpartition(".")[2].lower() or name, known, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(sorted(known))}"
    return StudyError(f"unknown {kind} {name!r}; {hint}")


def parse(text: str | bytes, source: object) -> dict[str, Any]:
    """A YAML map. `source` names it in an error."""
    try:
        content = yaml.load(text, _Loader) or {}
    except yaml.YAMLError as error:
        raise StudyError(f"{source}: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise StudyError(f"{source}: expected `key: value` pairs")
    return content


def _read_file(path: Path) -> dict[str, Any]:
    return parse(path.read_bytes(), path)


def _retype(value: Any) -> Any:
    """Snakemake's `--config` leaves the numbers and booleans inside lists and maps as text."""
    if isinstance(value, Mapping):
        return {key: _retype(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_retype(item) for item in value]
    if isinstance(value, str) and (_NUMBER.match(value) or value in ("true", "false", "null")):
        return yaml.load(value, _Loader)
    return value


def _merge(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Maps are merged; anything else, an empty map included, replaces what was there."""
    merged = dict(base)
    for key, value in layer.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both_maps and value else value
    return merged


def _resolve(config: Config, root: Path) -> Config:
    known: dict[str, Collection[str]] = {
        "methods": plugins.find_methods(root),
        "functions": plugins.find(root / "functions"),
        "noise": scenarios.NOISES,
        "design": scenarios.DESIGNS,
    }
    if "all" in (lowered := [name.lower() for name in config.method_names]):
        at = lowered.index("all")
        stems = plugins.find_methods(root, optional=False)
        rest = [Entry(name=stem) for stem in stems if stem not in config.method_names]
        config.methods[at : at + 1] = rest
    for key in (*AXES, "sample_sizes"):
        if not getattr(config, key):
            raise StudyError(f"{key}: the study has none")
    if not config.snr and not config.sigma:
        config.snr = [3.0, 7.0]

    grids = [config, *config.exhibits.values()]
    named = [entry for grid in grids for axis in AXES for entry in getattr(grid, axis)]
    named += config.applications
    names = {entry.name for entry in named}.union(*known.values())
    _check_names(config, names, root)
    config.labels |= {entry.name: entry.label for entry in named if entry.label}
    for entry in named:
        entry.label = None

    _fill_entries(config, config, known)
    exhibits = {k: _fill_exhibit(k, grid, config, known) for k, grid in config.exhibits.items()}
    config.exhibits = {name: grid for name, grid in exhibits.items() if grid}
    if config.reference not in config.method_names:
        config.reference = config.method_names[0]
    if config.claim not in config.method_names:
        config.claim = None
    for application in config.applications:
        if application.file and not (root / application.file).is_file():
            raise StudyError(f"application {application.name!r}: no file {application.file}")
    return config


def _check_names(config: Config, names: set[str], root: Path) -> None:
    for name in config.options.keys() - names:
        raise unknown("name under options:", name, names)
    entries = [entry for axis in AXES for entry in getattr(config, axis)]
    unused = config.options.keys() - {entry.name for entry in entries}
    for entry in entries:
        if entry.plugin in unused:
            raise StudyError(
                f"options go by an entry's name: write {entry.name!r} for {entry.plugin!r}"
            )
    # A plugin may be deleted while the config still mentions it. Its label tells it from a typo.
    for name in sorted(config.labels.keys() - names):
        for close in difflib.get_close_matches(name, names - config.labels.keys(), 1, 0.8):
            print(f"smoothbench: unused label {name!r}; is it for {close!r}?", file=sys.stderr)
    mentions = [("reference", config.reference), ("claim", config.claim)]
    for key, mention in [*mentions, *(("colours", name) for name in config.colours)]:
        if mention and mention not in {*names, *config.labels}:
            raise unknown(f"name under {key}:", mention, names)
    try:
        presentation.check(config, root)
    except ValueError as error:
        raise StudyError(str(error)) from None


def _fill_entries(grid: Grid, config: Config, known: Mapping[str, Collection[str]]) -> None:
    for axis in AXES:
        for entry in getattr(grid, axis):
            if entry.plugin not in known[axis]:
                raise unknown(axis.removesuffix("s"), entry.plugin, known[axis])
            entry.options = config.options.get(entry.name, {}) | entry.options
            if axis in ("noise", "design"):
                entry.options = scenarios.full_options(entry.plugin, entry.options)
    lists = [getattr(grid, axis) for axis in AXES] + [grid.sample_sizes, grid.snr or grid.sigma]
    fits = grid.replicates
    for values in lists:
        fits *= len(values)
    if fits > MAX_FITS:
        raise StudyError(f"this study has {fits:,} fits, and the limit is {MAX_FITS:,}; split it")


def _fill_exhibit(
    name: str, grid: Grid, config: Config, known: Mapping[str, Collection[str]]
) -> Grid | None:
    """The exhibit with the study's settings in its gaps, or None if it is left out."""
    if not grid.methods:
        raise StudyError(f"exhibit {name!r} lists no methods")
    in_study = {method.name: method for method in config.methods}
    for method in grid.methods:
        if method.plugin not in {*in_study, *known["methods"], *config.labels}:
            raise unknown(f"method in exhibit {name!r}:", method.plugin, in_study)
    if grid.methods[0].plugin not in in_study:
        return None
    deleted = config.labels.keys() - known["functions"] - {f.name for f in config.functions}
    if any(function.plugin in deleted for function in grid.functions):
        return None
    grid.methods = [method for method in grid.methods if method.plugin in in_study]
    for method in grid.methods:
        base = in_study[method.plugin]
        method.plugin, method.options = base.plugin, base.options | method.options
    for axis in AXES[1:]:
        variants = {entry.name: entry for entry in getattr(config, axis)}
        own = [e if e.options else variants.get(e.name, e) for e in getattr(grid, axis)]
        setattr(grid, axis, own or getattr(config, axis))
    grid.sample_sizes = grid.sample_sizes or config.sample_sizes
    if not grid.snr and not grid.sigma:
        grid.snr, grid.sigma = config.snr, config.sigma
    given = grid.replicates if "replicates" in grid.model_fields_set else config.replicates
    grid.replicates = min(given, config.replicates)
    _fill_entries(grid, config, known)
    return grid
