"""From config files and `--config` overrides to settings whose keys and types are right."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from smoothbench.reporting.presentation import INHERITED, View
from smoothbench.study import StudyError
from smoothbench.study.config import schema

Source = Path | Mapping[str, Any]  # a config file, or the settings that one would hold

# The model that holds a key, by the key above it.
_MODELS: dict[str, type[schema.Model]] = {
    **dict.fromkeys(("functions", "function", "noise", "measures"), schema.Entry),
    "methods": schema.MethodEntry,
    "design": schema.DesignEntry,
    "scenarios": schema.ScenarioItem,
    "applications": schema.Application,
}


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number, and refuses a repeated key, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, value) in enumerate(node.value):
            if key.value == "name" and value.tag.endswith((":int", ":float")):
                value.tag = "tag:yaml.org,2002:str"  # 1.10 is not 1.1
            if key.value in keys[:index]:
                raise yaml.YAMLError(
                    f"{key.value!r} is set again on line {key.start_mark.line + 1}"
                )
        return super().construct_mapping(node, deep)


_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$")
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))


def merged(root: Path, files: Sequence[Source], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The unchecked settings: `files` in order, or else config/config.yaml, then `overrides`."""
    default = root / "config" / "config.yaml"
    last = (files or [default])[-1]
    settings: dict[str, Any] = {"name": last.stem if isinstance(last, Path) else "study"}
    if files and default.exists():
        settings |= {key: value for key, value in _read(default).items() if key in INHERITED}
    for layer in [*map(_read, files or [default]), _retype(overrides)]:
        if layer.keys() & {"snr", "sigma"}:
            settings |= {"snr": None, "sigma": None}
        settings = _merge(settings, {k: v for k, v in layer.items() if (k, v) != ("name", None)})
    return settings


def difference(new: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides that turn `old` into `new`."""
    changed = {k: v for k, v in new.items() if k not in old or repr(v) != repr(old[k])}
    for key, value in list(changed.items()):
        if isinstance(value, Mapping) and isinstance(old.get(key), Mapping):
            changed[key] = difference(value, old[key])
            if not changed[key]:
                del changed[key]
    return changed


def validated(settings: dict[str, Any]) -> schema.WrittenConfig:
    try:
        return schema.WrittenConfig.model_validate(settings)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    keys = [part for part in error["loc"] if isinstance(part, str)]
    if error["type"] == "extra_forbidden":
        raise unknown("key", ".".join(keys), _keys_beside(keys))
    got = "" if isinstance(error["input"], dict) else f" (got {error['input']!r})"
    problem = error["msg"].removeprefix("Value error, ")
    raise StudyError(f"{'.'.join(keys) or 'config'}: {problem}{got}")


def _keys_beside(keys: list[str]) -> set[str]:
    """The keys that apply where the last of `keys` was written."""
    if len(keys) == 1:
        return set(schema.WrittenConfig.model_fields)
    if keys[0] == "show":
        return set(View.model_fields)
    in_exhibit = keys[0] == "exhibits" and len(keys) == 3
    model = schema.WrittenGrid if in_exhibit else _MODELS[keys[-2]]
    return set(model.model_fields) - schema.DERIVED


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


def _read(source: Source) -> Any:
    return parse(source.read_bytes(), source) if isinstance(source, Path) else _retype(source)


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
