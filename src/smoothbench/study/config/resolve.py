"""From a config as it is written to one with nothing left out, and every name checked."""

import difflib
import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from smoothbench.reporting import presentation
from smoothbench.study import StudyError, plugins
from smoothbench.study.columns import AVERAGED, RESERVED
from smoothbench.study.config.reading import unknown
from smoothbench.study.config.schema import (
    FOLDERS,
    Config,
    DesignEntry,
    Entry,
    Grid,
    MethodEntry,
    Scenario,
    ScenarioItem,
    WrittenConfig,
    WrittenGrid,
)
from smoothbench.study.plugins.declarations import declarations

E = TypeVar("E", bound=Entry)

MAX_FITS = 50_000_000
MAX_SETTINGS = 10_000  # in one option grid
MAX_SCENARIOS = 100_000
LEVELS = ("snr", "sigma")
UNIT = (0.0, 1.0)
DEFAULTS = ScenarioItem.model_construct(
    function=[Entry(name=name) for name in ("mexican_hat", "doppler", "blocks")],
    n=[500, 1000],
    snr=[3.0, 7.0],
    noise=[Entry(name="gaussian")],
    design=[DesignEntry(name="grid")],
    domain=UNIT,
)


def resolved(written: WrittenConfig, root: Path) -> Config:
    config = _Resolver(written, root).config()
    if config.reference not in config.method_names:
        config.reference = config.method_names[0]
    if config.claim not in config.method_names:
        config.claim = None
    for name in RESERVED.intersection(config.measure_names):
        raise StudyError(f"a measure cannot be called {name!r}, as a column of fits.csv is")
    for name in filter(None, [config.measure, *(view.measure for view in config.show.values())]):
        if name not in (known := [*AVERAGED, *config.measure_names]):
            raise unknown("name under measure:", name, known)
    for application in config.applications:
        if application.file and not (root / application.file).is_file():
            raise StudyError(f"application {application.name!r}: no file {application.file}")
    try:
        presentation.check(config, root)
    except ValueError as error:
        raise StudyError(str(error)) from None
    return config


class _Resolver:
    def __init__(self, written: WrittenConfig, root: Path) -> None:
        self._written, self._root = written, root
        self._files = {key: plugins.available(root, folder) for key, folder in FOLDERS.items()}
        self._labels = dict(written.labels)
        self._names = {name for files in self._files.values() for name in files}
        self._sets_level = cache(self._noise_sets_level)
        self._as_written: dict[str, MethodEntry] = {}  # the study's methods, for exhibits to vary

    def config(self) -> Config:
        written = self._written
        lists = _overlaid(DEFAULTS, _as_item(written))
        self._items = [_overlaid(lists, item) for item in written.scenarios]
        if written.functions or not written.scenarios:
            self._items.insert(0, lists)
        methods = self._expanded(
            self._with_all(written.methods or [MethodEntry(name="all")], "methods")
        )
        if not methods:
            raise StudyError("methods: the study has none")
        self._as_written = {method.name: method for method in methods}
        self._study = study = self._grid(
            written, [*map(self._method, methods)], self._items, written.replicates
        )
        chosen = written.measures if "measures" in written.model_fields_set else [Entry(name="all")]
        measures = self._filled(self._with_all(chosen, "measures"), "measures")
        exhibits = {name: self._exhibit(name, grid) for name, grid in written.exhibits.items()}
        for application in written.applications:
            self._take_label(application)
        parts: dict[str, Any] = {"measures": measures, "labels": self._labels}
        parts |= {"exhibits": {name: grid for name, grid in exhibits.items() if grid}}
        config = Config.model_construct(**dict(written) | dict(study) | parts)
        self._check_names(config)
        return config

    def _with_all(self, entries: list[E], key: str) -> list[E]:
        return _spelt_out(entries, plugins.available(self._root, FOLDERS[key], optional=False))

    def _take_label(self, item: Any) -> None:
        self._names.add(item.name)
        if item.label:
            self._labels[item.name], item.label = item.label, None

    def _expanded(self, entries: Sequence[E]) -> list[E]:
        """Copies of the entries, with one for each setting of a grid."""
        found = []
        for entry in (entry.model_copy() for entry in entries):
            self._take_label(entry)
            if math.prod(map(len, entry.grid.values())) > MAX_SETTINGS:
                raise StudyError(f"the grid of {entry.name} has over {MAX_SETTINGS:,} settings")
            found += [self._at(entry, values) for values in product(*entry.grid.values())]
        for name, count in Counter(entry.name for entry in found).items():
            if count > 1:
                raise StudyError(f"{name!r} is listed twice; give each item a name of its own")
        return found

    def _at(self, entry: E, values: tuple[Any, ...]) -> E:
        if not (setting := dict(zip(entry.grid, values, strict=True))):
            return entry
        shown = {key: re.sub(r"[\[\]{}'\"]", "", str(value)) for key, value in setting.items()}
        suffixes = (re.sub(r"[^\w.+-]+", "_", key + text) for key, text in shown.items())
        name = "-".join([entry.name, *suffixes])
        words = [self._labels.get(entry.name, entry.name), *map(" ".join, shown.items())]
        self._labels.setdefault(name, ", ".join(words))
        self._names.add(name)
        changes = {"name": name, "family": entry.name, "setting": setting, "grid": {}}
        return entry.model_copy(update=changes | {"options": entry.options | setting})

    def _filled(self, entries: Sequence[E], key: str) -> list[E]:
        """The entries of one list, with the study's `options` beneath their own."""
        filled = self._expanded(entries)
        for entry in filled:
            self._check_files(entry, key)
            entry.options = _for([entry.family, entry.name], self._written.options) | entry.options
        return filled

    def _check_files(self, entry: Entry, key: str) -> None:
        if entry.plugin not in self._files[key]:
            raise unknown(key.removesuffix("s"), entry.plugin, self._files[key])
        for name in entry.inputs:
            if not (self._root / name).exists():
                raise StudyError(f"{entry.name} lists the input {name}, and there is no such file")

    def _method(self, entry: MethodEntry, base: MethodEntry | None = None) -> MethodEntry:
        """Its options in each place. An exhibit's variant lays its own over those of its `base`."""
        layers = [base, entry] if base else [entry]
        method = entry.model_copy(update={"plugin": layers[0].plugin, "options": {}})
        method.inputs = list(dict.fromkeys(name for layer in layers for name in layer.inputs))
        self._check_files(method, "methods")
        places: dict[str, dict[str, Any]] = {}
        for layer in layers:
            # A variant that keeps its base's name has had the options that go by that name.
            names = [name for name in (layer.family, layer.name) if name]
            names = [name for name in names if not base or layer is base or name != base.name]
            method.options |= _for(names, self._written.options) | layer.options
            for place, by_name in self._written.options_for.items():
                places.setdefault(place, {}).update(_for(names, by_name))
            for place, options in layer.options_for.items():
                places.setdefault(place, {}).update(options)
        method.application_options = places.pop("applications", {}) | method.options
        method.options = places.pop("simulation", {}) | method.options
        method.options_for = {
            place: {key: value for key, value in options.items() if key not in entry.setting}
            for place, options in places.items()
            if options
        }
        return method

    def _grid(
        self,
        written: WrittenGrid,
        methods: list[MethodEntry],
        items: list[ScenarioItem],
        replicates: int,
    ) -> Grid:
        redraw = next((r for r in (written.redraw, self._written.redraw) if r is not None), True)
        scenarios: dict[str, Scenario] = {}
        for item in items:
            for scenario in self._scenarios(item, redraw):
                first = scenarios.setdefault(scenario.name, scenario)
                if first is not scenario and first.model_dump() != scenario.model_dump():
                    raise StudyError(f"two scenarios are called {scenario.name}; rename one")
        fits = len(scenarios) * len(methods) * replicates
        if fits > MAX_FITS:
            raise StudyError(
                f"this study has {fits:,} fits, and the limit is {MAX_FITS:,}; split it"
            )
        found = list(scenarios.values())
        levels = {
            k: list(dict.fromkeys(filter(None, (getattr(s, k) for s in found)))) for k in LEVELS
        }
        return Grid.model_construct(
            methods=methods,
            scenarios=found,
            functions=_distinct(scenario.function for scenario in found),
            noise=_distinct(scenario.noise for scenario in found),
            design=_distinct(scenario.design for scenario in found),
            sample_sizes=list(dict.fromkeys(scenario.n for scenario in found)),
            snr=levels["snr"] or None,
            sigma=levels["sigma"] or None,
            domain=written.domain,
            redraw=redraw,
            replicates=replicates,
            path=written.path and self._written.path,
            examples=written.examples,
        )

    def _scenarios(self, item: ScenarioItem, redraw: bool) -> Iterator[Scenario]:
        functions = self._filled(self._variants(item.function, "function"), "functions")
        noises = self._filled(self._variants(item.noise, "noise"), "noise")
        designs = self._filled(self._variants(item.design, "design"), "design")
        for design in designs:
            design.redraw = redraw if design.redraw is None else design.redraw
        levels = [{key: value} for key in LEVELS for value in getattr(item, key) or ()]
        axes: list[Any] = [functions, item.n, levels, noises, designs]
        if math.prod(map(len, axes)) > MAX_SCENARIOS:
            raise StudyError(f"this study has over {MAX_SCENARIOS:,} scenarios; split it")
        if item.name:
            self._take_label(item.model_copy())
        for function, n, level, noise, design in product(*axes):
            level = {} if self._sets_level(noise.plugin) else level
            parts = [function.name, f"n{n}", *(f"{key}{v:.15g}" for key, v in level.items())]
            parts += [noise.name, design.name]
            if item.domain and item.domain != UNIT:
                parts.append("from{:.15g}to{:.15g}".format(*item.domain))
            name = item.name or "-".join(parts)
            self._names.add(name)
            self._labels |= {name: item.label} if item.label else {}
            yield Scenario.model_construct(
                name=name,
                function=function,
                n=n,
                noise=noise,
                design=design,
                domain=item.domain,
                **level,
            )

    def _variants(self, entries: list[E] | None, axis: str) -> list[E]:
        """A bare name stands for the item of that name, wherever the study has spelt one out."""
        items = [_as_item(self._written), *self._written.scenarios]
        spelt = [e for item in items for e in getattr(item, axis) or () if not _is_bare(e)]
        return [
            next((other for other in spelt if other.name == entry.name and _is_bare(entry)), entry)
            for entry in entries or ()
        ]

    def _noise_sets_level(self, plugin: str) -> bool:
        declared = declarations(self._root, self._files["noise"][plugin], "noises")
        return bool(declared["constants"].get("SETS_LEVEL"))

    def _exhibit(self, name: str, written: WrittenGrid) -> Grid | None:
        """The exhibit with the study's settings in its gaps, or None if it is left out."""
        if not written.methods:
            raise StudyError(f"exhibit {name!r} lists no methods")
        in_study = self._as_written
        listed = self._expanded(_spelt_out(written.methods, in_study))
        for method in listed if listed[0].plugin in in_study else listed[:1]:
            if method.plugin not in {*in_study, *self._files["methods"], *self._labels}:
                raise unknown(f"method in exhibit {name!r}:", method.plugin, in_study)
        # A plugin may be deleted while the config mentions it. Its label tells it from a typo.
        deleted = self._written.labels.keys() - self._files["functions"].keys()
        deleted -= {function.name for function in self._study.functions}
        if listed[0].plugin not in in_study or any(f.plugin in deleted for f in written.functions):
            return None
        optional = {k for k, v in self._files["methods"].items() if v.parent.name == "optional"}
        kept = [method for method in listed if method.plugin in {*in_study, *optional}]
        methods = [self._method(method, in_study.get(method.plugin)) for method in kept]
        lists = _as_item(written)
        items = [_overlaid(item, lists) for item in self._items]
        if written.scenarios:
            gaps = _overlaid(_overlaid(DEFAULTS, _as_item(self._written)), lists)
            own = [_overlaid(gaps, item) for item in written.scenarios]
            items = [gaps, *own] if written.functions else own
        given = written.replicates if "replicates" in written.model_fields_set else MAX_FITS
        return self._grid(written, methods, items, min(given, self._written.replicates))

    def _check_names(self, config: Config) -> None:
        names, by_place = self._names, config.options_for
        entries = [entry for key in FOLDERS for entry in getattr(config, key)]
        for options in [config.options, *by_place.values()]:
            for name in options.keys() - names - config.labels.keys():
                raise unknown("name under options:", name, names)
            unused = options.keys() - {name for e in entries for name in (e.name, e.family)}
            for entry in entries:
                if entry.plugin in unused and options is config.options:
                    wanted = f"{entry.family or entry.name!r} for {entry.plugin!r}"
                    raise StudyError(f"options go by an entry's name: write {wanted}")
        places = {*by_place, *(place for method in config.methods for place in method.options_for)}
        for place in places - (known := {"simulation", "applications", *names}):
            raise unknown("place under options_for:", place, known)
        for name in sorted(config.labels.keys() - names):
            for close in difflib.get_close_matches(name, names - config.labels.keys(), 1, 0.8):
                print(f"smoothbench: unused label {name!r}; is it for {close!r}?", file=sys.stderr)
        mentions = [("reference", config.reference), ("claim", config.claim)]
        for key, mention in [*mentions, *(("colours", name) for name in config.colours)]:
            if mention and mention not in {*names, *config.labels}:
                raise unknown(f"name under {key}:", mention, names)


def _as_item(grid: WrittenGrid) -> ScenarioItem:
    """The crossed lists of a study or an exhibit, as one more item of `scenarios`."""
    same = {key: getattr(grid, key) or None for key in (*LEVELS, "noise", "design", "domain")}
    lists = {"function": grid.functions or None, "n": grid.sample_sizes or None}
    return ScenarioItem.model_construct(**same, **lists)  # type: ignore[arg-type]


def _overlaid(base: ScenarioItem, item: ScenarioItem) -> ScenarioItem:
    """`base` with the values that `item` sets. Once changed, it loses its name."""
    if item.snr and item.sigma:
        raise StudyError("give snr or sigma, not both")
    given = {key: value for key, value in item if value is not None}
    reset = {"name", "label", *(LEVELS if item.snr or item.sigma else ())} if given else set()
    return base.model_copy(update=dict.fromkeys(reset) | given)


def _spelt_out(entries: list[E], everything: Iterable[str]) -> list[E]:
    """The entries, with `all` replaced by those of `everything` that are not listed otherwise."""
    listed = {entry.name for entry in entries}
    found: list[E] = []
    for entry in entries:
        if entry.name.lower() == "all":
            found += [type(entry)(name=name) for name in everything if name not in listed]
        else:
            found.append(entry)
    return found


def _is_bare(entry: Entry) -> bool:
    return dict(entry) == dict(type(entry)(name=entry.name, label=entry.label))


def _for(names: Sequence[str | None], by_name: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {key: value for name in names for key, value in by_name.get(name or "", {}).items()}


def _distinct(entries: Iterable[E]) -> list[E]:
    found: dict[str, E] = {}
    for entry in entries:
        if dict(found.setdefault(entry.name, entry)) != dict(entry):
            raise StudyError(f"two items are called {entry.name!r}; give each a name of its own")
    return list(found.values())
