"""A progress bar that shows only on a terminal, and only once the work has taken a second."""

from typing import Never

from tqdm import tqdm


def progress(doing: str, total: int, unit: str) -> "tqdm[Never]":
    return tqdm(
        desc=doing,
        total=total,
        unit=unit,
        unit_scale=total > 10_000,
        bar_format="{desc}: {elapsed}" if total == 1 else None,  # one step has no progress to show
        miniters=0,
        delay=1,
        leave=False,
        disable=None,
    )
