"""A study's config: `schema` has the keys, `reading` the files, and `resolve` fills the gaps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from smoothbench.study.config import reading, resolve
from smoothbench.study.config.schema import Application, Config, Entry, Grid, Scenario

__all__ = ["Application", "Config", "Entry", "Grid", "Scenario", "load"]


def load(
    root: Path, files: Sequence[reading.Source] = (), overrides: Mapping[str, Any] = {}
) -> Config:
    """The config with every default filled in, or a StudyError that names the first fault."""
    config = resolve.resolved(reading.validated(reading.merged(root, files, overrides)), root)
    # A file may name a method that this run leaves out, but one typed for this run is a mistake.
    for key in "reference", "claim":
        if overrides.get(key) and str(overrides[key]) not in (*config.method_names, "null"):
            raise reading.unknown(f"method under {key}:", str(overrides[key]), config.method_names)
    return config
