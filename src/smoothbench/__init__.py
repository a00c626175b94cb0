"""Fast 1-D smoothers, and the engine of a study that compares them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smoothbench.fit import Fit as Fit
    from smoothbench.fit import NotApplicable as NotApplicable
    from smoothbench.smoothers.adaptive_pspline import AdaptivePSpline as AdaptivePSpline
    from smoothbench.smoothers.ensemble.estimator import smooth as smooth
    from smoothbench.smoothers.fits import Fits as Fits
    from smoothbench.smoothers.pspline import PSpline as PSpline
    from smoothbench.smoothers.smoothing_spline import SmoothingSpline as SmoothingSpline
    from smoothbench.smoothers.trend_filter import TrendFilter as TrendFilter

# Names load on first use, so that a job which fits nothing does not pay for numba.
_MODULES = {
    "AdaptivePSpline": "smoothbench.smoothers.adaptive_pspline",
    "Fit": "smoothbench.fit",
    "Fits": "smoothbench.smoothers.fits",
    "NotApplicable": "smoothbench.fit",
    "PSpline": "smoothbench.smoothers.pspline",
    "SmoothingSpline": "smoothbench.smoothers.smoothing_spline",
    "TrendFilter": "smoothbench.smoothers.trend_filter",
    "smooth": "smoothbench.smoothers.ensemble.estimator",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'smoothbench' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
