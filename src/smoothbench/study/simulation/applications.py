"""Real data, and their folds. Replicate 1 is all the data, and replicate k + 1 all but fold k."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smoothbench.fit import Floats
from smoothbench.study import StudyError
from smoothbench.study.plan import Dataset

_AS_KEYS = {
    "--date-format": "date_format:",
    "--decimal": "decimal:",
    "--sheet": "sheet:",
    "--header": "header: true",
    "--no-header": "header: false",
    "--row-names": "row_names: true",
    "--no-row-names": "row_names: false",
}


def observed(root: Path, dataset: Dataset) -> dict[str, NDArray[Any]]:
    """The arrays of an application's block, each a single row."""
    try:
        if dataset.file is None:
            from pywt.data import ecg

            y = ecg().astype(float)
            x = np.arange(len(y), dtype=float)
        else:
            from smoothbench.tabular.read import read_xy

            x, y = read_xy(root / dataset.file, **dataset.reading)
        return {name: array[None] for name, array in folded(x, y, dataset.folds).items()}
    except (OSError, ValueError) as error:
        # The reader names its options as the command line spells them.
        advice = str(error)
        for flag, key in _AS_KEYS.items():
            advice = advice.replace(flag, key)
        raise StudyError(f"application {dataset.file or 'ecg'}: {advice}") from error


def folded(x: NDArray[Any], y: Floats, folds: int) -> dict[str, NDArray[Any]]:
    """Sort the data, and deal the distinct x into folds in turn, so that none leaves a wide hole.

    Methods see `x` scaled to [0, 1], as in the simulation. Fold 0 is never held out.
    """
    order = np.lexsort((y, x))
    x, y = x[order], y[order]
    distinct, rank = np.unique(x, return_inverse=True)
    if len(distinct) < folds + 2:
        raise ValueError(f"{folds} folds need {folds + 2} distinct x; there are {len(distinct)}")
    inner = (rank > 0) & (rank < len(distinct) - 1)  # so that nothing is extrapolated
    fold = np.where(inner, (rank - 1) % folds + 1, 0)
    return {"original_x": x, "x": ((x - x[0]) / (x[-1] - x[0])).astype(float), "y": y, "fold": fold}
