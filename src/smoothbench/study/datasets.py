"""Where the real data of an application come from."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from smoothbench.study import StudyError
from smoothbench.study.applications import Observed
from smoothbench.study.scenarios import digest


class Dataset(NamedTuple):
    """Columns of a CSV file or, with no file, the ECG trace that ships with PyWavelets."""

    seed: int
    file: str | None
    x: str
    y: str
    folds: int
    decimal: str | None = None
    date_format: str | None = None

    def realise(self, root: Path) -> Observed:
        try:
            if self.file is None:
                from pywt.data import ecg

                y = ecg().astype(float)
                x = np.arange(len(y), dtype=float)
            else:
                from smoothbench.tabular.read import read_xy

                x, y = read_xy(root / self.file, self.x, self.y, self.decimal, self.date_format)
            return Observed.of(x, y, self.folds, int(digest(self.seed), 16))
        except (OSError, ValueError) as error:
            # The reader names its options as the command line spells them.
            advice = str(error).replace("--date-format", "date_format:")
            advice = advice.replace("--decimal", "decimal:")
            raise StudyError(f"application {self.file or 'ecg'}: {advice}") from error
