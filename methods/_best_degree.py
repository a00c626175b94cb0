"""A trend filter that also chooses its degree, as the adaptive P-spline does its weights."""

from dataclasses import replace

import numpy as np

from methods._prepared import Prepared
from smoothbench.fit import Fit, Floats
from smoothbench.selection import SETTING_PRICE, least_gcv


class BestDegree:
    """Each degree tunes its own lam, and GCV chooses among those fits, with the price on df
    that the adaptive P-spline pays between its settings.

    Held-out points cannot tell on which side of a jump they lie, so cross-validation would hide
    the merit of degree 0.
    """

    def __init__(self, by_degree: dict[int, Prepared]) -> None:
        if not by_degree:
            raise ValueError("the list of degrees is empty")
        self._by_degree = by_degree
        self._latest: tuple[Floats, Fit] | None = None

    def fit(self, y: Floats) -> Fit:
        if self._latest is None or not np.array_equal(y, self._latest[0]):
            best = least_gcv([each.fit(y) for each in self._by_degree.values()], y, SETTING_PRICE)
            candidates = {"degree_candidates": np.array(sorted(self._by_degree), float)}
            self._latest = y.copy(), replace(best, settings={**best.settings, **candidates})
        return self._latest[1]

    def path(self, y: Floats) -> list[Fit]:
        """The path of the chosen degree."""
        return self._by_degree[self.fit(y).settings["degree"]].path(y)

    def confirm(self, y: Floats, ours: Fit) -> Fit:
        return self._by_degree[ours.settings["degree"]].confirm(y, ours)
