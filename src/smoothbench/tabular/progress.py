"""A progress bar that shows only on a terminal, and only once the work has taken a second."""

from typing import Never

from tqdm import tqdm


def progress(doing: str, total: int, unit: str) -> "tqdm[Never]":
    return tqdm(
        desc=doing,
        total=total,
        unit=unit,
        unit_scale=total > 10_000,
        miniters=0,
        delay=1,
        leave=False,
        disable=None,
    )
