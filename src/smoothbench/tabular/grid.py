"""Regular grids over the range of x."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.frequencies import to_offset

from smoothbench.smoothers.inputs import MAX_POINTS


@dataclass(frozen=True)
class Grid:
    """So many `points` from the first x to the last, or else each multiple of `step` between."""

    points: int | None
    step: str | None

    def over(self, groups: list[NDArray[Any]]) -> list[NDArray[Any]]:
        room = MAX_POINTS // len(groups)
        grids = [self._between(x.min(), x.max(), room) for x in groups]
        if not any(map(len, grids)):
            raise ValueError(f"no multiple of --step {self.step} lies within the range of x")
        return grids

    def _between(self, first: Any, last: Any, room: int) -> NDArray[Any]:
        if self.points:
            _check_size(self.points, room)
            span = last - first
            offsets = np.linspace(0, span.astype(float), self.points)
            offsets = offsets if span.dtype == float else offsets.round().astype(span.dtype)
            return np.append(first + offsets[:-1], last)
        if first.dtype.kind == "M":
            return self._dates(pd.Timestamp(first), pd.Timestamp(last), room)
        step = pd.to_numeric(str(self.step).replace(",", "."), errors="coerce")
        if not 0 < step < np.inf:
            raise ValueError(f"--step must be a number above 0, as x is; got {self.step!r}")
        _check_size((last - first) / step, room)
        if first.dtype.kind == "i":
            if step % 1:
                raise ValueError(f"--step must be whole for an x of this size; got {self.step}")
            return np.arange(first + -first % int(step), last + 1, int(step))
        slack = 1e-9  # 0.3 / 0.1 falls just short of 3
        return np.arange(np.ceil(first / step - slack), last / step + slack) * step + 0.0

    def _dates(self, first: pd.Timestamp, last: pd.Timestamp, room: int) -> NDArray[Any]:
        try:
            step = to_offset(str(self.step))
        except ValueError:
            step = None
        if step is None or step.n < 1 or not any(map(str.isalpha, str(self.step))):
            raise ValueError(
                "for dates, --step is a period such as 15min, 6h, 1D, W-MON, MS (months) or YS "
                f"(years); got {self.step!r}"
            )
        start = first.normalize()
        if isinstance(step, pd.offsets.Tick):
            length = pd.Timedelta(step)
            _check_size((last - first) / length, room)
            start = first + (start - first) % length
        dates = pd.date_range(start, last, freq=step)
        return dates[dates >= first].to_numpy()


def _check_size(points: float, room: int) -> None:
    if points > room:
        raise ValueError(f"the grid would be over the limit of {MAX_POINTS:,} rows")
