"""What Snakemake was asked on its command line, which it has no public way to tell a workflow."""

import argparse
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from snakemake.utils import update_config

from smoothbench.study import StudyError
from smoothbench.study.config.reading import difference


def command_line() -> argparse.Namespace:
    """The few flags that matter to the study. `forced` has the rules and files that are forced."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    for names in ("--dry-run --dryrun -n", "--forceall -F", "--force -f", "--no-hooks"):
        parser.add_argument(*names.split(), action="store_true")
    parser.add_argument("--report-after-run", action="store_true")
    parser.add_argument("--report", nargs="?", const=True)
    parser.add_argument("--forcerun", "-R", nargs="*", default=[])
    parser.add_argument("--config", "-C", nargs="*", default=[])
    parser.add_argument("--verbose", "--printshellcmds", "-p", action="store_true")
    parser.add_argument("--logger", dest="verbose", default=False)
    # These only so that they can be run together with the others, as in -kF or -Fc8.
    parser.add_argument("-k", "-t", action="store_true")
    parser.add_argument("-c", "-j", "-q", "-s", "-d", "-T", nargs="?")
    flags, others = parser.parse_known_args()
    flags.forced = flags.forcerun + (others if flags.force else [])
    return flags


def overrides(settings: Mapping[str, Any], files: list[Path], typed: list[str]) -> dict[str, Any]:
    """What `--config` has added to the files, given Snakemake's merge of both as `settings`."""
    in_files: dict[str, Any] = {}
    for file in files:
        update_config(in_files, yaml.safe_load(file.read_bytes()) or {})
    found = difference(settings, in_files)
    for key, _, text in (word.partition("=") for word in typed):
        value = settings.get(key)
        if text == "{}":  # which Snakemake's merge takes for no change
            found[key] = {}
        elif key == "name" and type(value) in (int, float) and str(value) != text:
            raise StudyError(f"Snakemake reads name={text} as the number {value}; add a letter")
    return found
