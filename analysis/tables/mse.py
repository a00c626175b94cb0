"""The mean of each measure, MSE included, for each method and scenario."""

from analysis._claim import unmeasured
from analysis._means import capital, measure_table
from analysis._rank import winners
from smoothbench.reporting import Study, Table
from smoothbench.reporting.text import HERE


def findings(study: Study) -> str:
    shown = study.showing(f"tables/{study.measure}")
    name = study.measure_name(shown.measure)
    every = len(shown.methods) == len(study.methods) > 1
    who = "each method" if every else study.names(shown.methods)
    each = " in each scenario" if len(study.keys) > 1 else ""
    each = each if len(shown.keys) == len(study.keys) else " in selected scenarios"
    sentences = [f"{HERE} gives the {name} of {who}{each}.", winners(study), unmeasured(study)]
    return " ".join(filter(None, sentences))


def table(study: Study) -> list[Table]:
    """A file for each measure, first the one on which the study compares its methods."""
    tables = []
    for name in dict.fromkeys([study.config.measure, "mse", *study.config.measure_names]):
        shown = study.showing(f"tables/{name}")
        measure = shown.view.measure or name
        words = (
            "Mean squared error (MSE)" if measure == "mse" else capital(study.measure_name(measure))
        )
        result = measure_table(shown, measure, f"{words} of each method.")
        result.name, result.title = name, capital(study.measure_name(measure))
        tables.append(result)
    return tables
