"""The tidy files of a results folder and their columns. results/README.md says what each means."""

from collections.abc import Sequence

OF_A_FIT = (
    *("mse", "mse_oracle", "df", "df_cov", "lam", "cpu_seconds", "confirm_seconds"),
    *("at_path_end", "coverage", "width"),
)
AVERAGED = tuple(name for name in OF_A_FIT if name != "lam")


def tidy_files(measures: Sequence[str] = (), exhibit: bool = False) -> dict[str, list[str]]:
    """The columns of each file, given the names of the study's own measures."""
    cell = ["function", "n", "snr", "noise", "design", "method"]
    means = [column for name in (*AVERAGED, *measures) for column in (name, f"{name}_se")]
    counts = ["replicates", "ok", "failures", "not_applicable"]
    outcome = ["replicate", "status", *OF_A_FIT, *measures, "settings", "message"]
    files = {
        "fits": [*cell, *outcome, "scenario", "sigma"],
        "summary": [*cell, *counts, *means, "bias2", "variance", "scenario", "sigma"],
    }
    others = {
        "scenarios": "scenario function n snr noise design sigma level lower upper redrawn",
        "examples": "scenario method x y truth fitted se",
        "settings": "scenario method setting position value",
        "notes": "scenario method measure reason",
    }
    if not exhibit:
        others |= {
            "pointwise": "scenario method x bias2 variance coverage width",
            "paths": "scenario method df mse mse_se",
            "applications": "application method n folds status cv_error cv_error_se cv_error_own "
            "df lam cpu_seconds confirm_seconds message",
            "application_curves": "application method x y fitted se fold held_out",
        }
    return files | {name: columns.split() for name, columns in others.items()}


RESERVED = {column for name in ("fits", "summary", "scenarios") for column in tidy_files()[name]}
