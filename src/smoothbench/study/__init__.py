"""The engine behind the Snakefile. docs/architecture.md has a map of it."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
FORMAT_VERSION = 2  # of a results folder


class StudyError(ValueError):
    """A fault in the config or in a plugin, worded for the person who can mend it."""
