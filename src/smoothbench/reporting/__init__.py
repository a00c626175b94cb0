"""Tables, figures and reports from a results folder. The files in analysis/ are written in this."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smoothbench.reporting.panels import Plot as Plot
    from smoothbench.reporting.study import Study as Study
    from smoothbench.reporting.tables import Bold as Bold
    from smoothbench.reporting.tables import Row as Row
    from smoothbench.reporting.tables import Table as Table

# Names load on first use, so that the Snakefile does not pay for pandas and Matplotlib.
_MODULES = {
    "Bold": "tables",
    "Plot": "panels",
    "Row": "tables",
    "Study": "study",
    "Table": "tables",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
