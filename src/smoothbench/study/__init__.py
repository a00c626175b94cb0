"""The engine of a study: plan the fits, run them in isolation, and collect what they measured."""

from pathlib import Path

PACKAGE = Path(__file__).parent.parent
FORMAT_VERSION = 1  # of a results folder


class StudyError(ValueError):
    """A fault in the config or in a plugin, worded for the person who can mend it."""
