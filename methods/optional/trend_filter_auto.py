"""l1 trend filtering that picks its degree, from 0 to 3. Each degree is tuned as the other methods
are, and GCV chooses among the four fits.

Tibshirani (2014), Annals of Statistics 42, 285-323.
"""

from collections.abc import Sequence

from methods._best_degree import BestDegree
from methods._prepared import Prepared
from smoothbench.fit import Floats
from smoothbench.smoothers.base import Criterion
from smoothbench.smoothers.trend_filter import TrendFilter


def prepare(
    x: Floats, degrees: Sequence[int] = (0, 1, 2, 3), criterion: Criterion = "auto"
) -> BestDegree:
    return BestDegree({k: Prepared(TrendFilter(x, k), criterion=criterion) for k in degrees})
