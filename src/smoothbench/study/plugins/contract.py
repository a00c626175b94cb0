"""A method's contract: call whichever of fit, path and prepare it has, and check the answers."""

import inspect
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from smoothbench.fit import Fit, Floats, NotApplicable, SolverDisagreement
from smoothbench.selection import least_gcv
from smoothbench.study import StudyError, plugins
from smoothbench.study.runtime.clock import Clock

VERBS = plugins.VERBS["methods"]
KNOWN = "known"  # as the value of the option `sigma`, asks for the true noise level


class FailedFit(Exception):
    """A failed fit whose `status` is more telling than "error"."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def diagnose(error: BaseException, root: Path) -> tuple[str, str]:
    """The status and message of a fit that raised `error`."""
    text = " ".join(str(error).split())[:500]
    if isinstance(error, FailedFit):
        return error.status, text
    if isinstance(error, NotApplicable):
        return "not_applicable", text
    if isinstance(error, SolverDisagreement):
        return "disagreement", text
    return "error", plugins.describe(error, root)


def load_method(root: Path, file: Path, clock: Clock) -> Any:
    """An object with the functions that a Python or R method defines."""
    with clock:
        if file.suffix == ".py":
            plugin: Any = plugins.load(root, file)
        else:
            from smoothbench.study.plugins.r import RPlugin

            plugin = RPlugin(root, file, clock)
        clock.watch_numba()
    if not any(callable(getattr(plugin, verb, None)) for verb in VERBS):
        raise StudyError(
            f"{file.relative_to(root)} must define fit(x, y), path(x, y) or prepare(x); "
            "if it is a helper, start its name with _"
        )
    return plugin


class Tuned(NamedTuple):
    """A method's answer. `path` is lazy, and empty if the method has none."""

    fit: Fit
    cpu_seconds: float
    path: Iterable[Fit]
    confirm_seconds: float | None = None


class Method:
    """A plugin with its options. Every call gets its own x and y, and a generator set afresh."""

    def __init__(self, plugin: Any, options: Mapping[str, Any], clock: Clock) -> None:
        self._clock = clock
        self._bits = np.random.PCG64(0)
        self._rng = np.random.Generator(self._bits)
        self._functions = {v: f for v in VERBS if callable(f := getattr(plugin, v, None))}
        if "sigma" not in options and any(map(_needs_sigma, self._functions.values())):
            options = {**options, "sigma": KNOWN}
        self.given_sigma = options.get("sigma") == KNOWN
        self._keywords = {v: self._accepted(f, options) for v, f in self._functions.items()}
        self._prepared: tuple[Floats, float | None, dict[str, Callable[..., Any]]] | None = None
        for name in options.keys() - set().union(*self._keywords.values()):
            known = {key for f in self._functions.values() for key in _option_names(f) or ()}
            raise StudyError(f"no option {name!r}; it has {', '.join(sorted(known)) or 'none'}")
        for verb, function in self._functions.items():
            data = ("x",) if verb == "prepare" else ("x", "y")
            try:
                inspect.signature(function).bind(*data, **self._keywords[verb])
            except TypeError as error:
                call = f"{verb}({', '.join([*data, *self._keywords[verb]])})"
                raise StudyError(f"cannot call {call}: {error}") from None

    def tune(
        self, x: Floats, y: Floats, entropy: int, replicate: int, sigma: float | None = None
    ) -> Tuned:
        """The method's own fit or, if it has only a path, the point of it with the least GCV."""
        verbs, n = self.prepare(x, entropy, sigma), len(y)
        self._seed(entropy, replicate, 1)
        if "fit" not in verbs:
            answers, seconds = self._clock.timed(
                lambda: [checked(fit, n, "path") for fit in _path(verbs["path"](y.copy()))]
            )
            if any(fit.df is None for fit in answers):
                raise FailedFit(
                    "error", "with no fit(), each Fit on the path needs its df, for GCV"
                )
            return Tuned(least_gcv(answers, y), seconds, answers)
        answer, seconds = self._clock.timed(lambda: verbs["fit"](y.copy()))
        confirming = None
        if "confirm" in verbs:
            own = answer
            answer, confirming = self._clock.timed(lambda: verbs["confirm"](y.copy(), own))

        def lazy_path() -> Iterator[Fit]:
            if "path" in verbs:
                self._seed(entropy, replicate, 1)
                self._clock.restart()
                for fit in _path(verbs["path"](y.copy())):
                    yield fit if _well_formed(fit, n) else checked(fit, n, "path")

        return Tuned(checked(answer, n, "fit"), seconds, lazy_path(), confirming)

    def prepare(
        self, x: Floats, entropy: int, sigma: float | None = None
    ) -> dict[str, Callable[..., Any]]:
        """The method's functions, with x and the options bound. The latest x is prepared once."""
        sigma = sigma if self.given_sigma else None
        if self._prepared and self._prepared[1] == sigma and np.array_equal(self._prepared[0], x):
            return self._prepared[2]
        self._prepared = None
        if self.given_sigma:
            if sigma is None:
                raise NotApplicable("it needs the true noise level, which real data do not have")
            for keywords in self._keywords.values():
                keywords |= {"sigma": sigma} if "sigma" in keywords else {}
        verbs = {verb: self._bind_x(verb, x) for verb in VERBS[:2] if verb in self._functions}
        if "prepare" in self._functions:
            self._seed(entropy, 0, 2)
            self._clock.restart()
            model = self._functions["prepare"](x.copy(), **self._keywords["prepare"])
            for verb in ("fit", "path", "confirm"):
                if callable(function := getattr(model, verb, None)):
                    verbs[verb] = partial(function, **self._accepted(function, {}))
        if not verbs.keys() & {"fit", "path"}:
            raise FailedFit("error", "prepare must return an object with fit(y), path(y) or both")
        self._prepared = x, sigma, verbs
        return verbs

    def _bind_x(self, verb: str, x: Floats) -> Callable[..., Any]:
        return lambda y: self._functions[verb](x.copy(), y, **self._keywords[verb])

    def _accepted(self, function: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
        names = _option_names(function)
        keywords = {k: v for k, v in options.items() if names is None or k in names}
        wants_rng = "rng" in inspect.signature(function).parameters
        return keywords | ({"rng": self._rng} if wants_rng else {})

    def _seed(self, *entropy: int) -> None:
        # In place, so that a generator kept by `prepare` is reset for each replicate too.
        # Setting its state would miss the generators that it spawns.
        np.random.PCG64.__init__(self._bits, entropy)
        seed = int(self._rng.integers(2**32))
        np.random.seed(seed)  # noqa: NPY002 (for methods that use the global generators)
        random.seed(seed)


def _needs_sigma(function: Callable[..., Any]) -> bool:
    """A `sigma` with a default is an option like any other, such as the width of a kernel."""
    sigma = inspect.signature(function).parameters.get("sigma")
    return getattr(function, "needs_sigma", sigma is not None and sigma.default is sigma.empty)


def _option_names(function: Callable[..., Any]) -> list[str] | None:
    """The options that `function` takes, or None if it takes any."""
    parameters = inspect.signature(function).parameters
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    names = [name for name in parameters if name not in ("x", "y", "rng")]
    return getattr(function, "option_names", None if takes_all else names)


def _path(answers: Any) -> Iterator[Any]:
    if not isinstance(answers, Iterable):
        raise FailedFit(
            "wrong_shape", f"path must yield Fits, but returned {type(answers).__name__}"
        )
    empty = True
    for answer in answers:
        empty = False
        yield answer
    if empty:
        raise FailedFit("wrong_shape", "path yielded no fits")


def _well_formed(fit: Any, n: int) -> bool:
    """A quick test for the many fits of a path. Their MSE will show values that are not finite."""
    return (
        type(fit) is Fit
        and type(fit.fitted) is np.ndarray
        and fit.fitted.shape == (n,)
        and fit.fitted.dtype == float
        and all(isinstance(value, float) for value in (fit.df, fit.lam))
    )


def checked(answer: Any, n: int, verb: str) -> Fit:
    """A Fit with finite values of the right shapes, in arrays that the method cannot reuse."""
    fit = answer if isinstance(answer, Fit) else Fit(answer)
    if not isinstance(fit.settings, Mapping):
        raise FailedFit("wrong_shape", f"{verb} returned settings that are not a dict")
    se = None if fit.se is None else _numbers(fit.se, (n,), verb, "se")
    if se is not None and se.min() < 0:
        raise FailedFit("error", f"{verb} returned a negative se")
    return replace(
        fit,
        fitted=_numbers(fit.fitted, (n,), verb, "fitted values"),
        se=se,
        df=_number(fit.df, verb, "df"),
        lam=_number(fit.lam, verb, "lam"),
    )


def _number(value: Any, verb: str, what: str) -> float | None:
    if value is None:
        return None
    if isinstance(value, float) and (math.isfinite(value) or (what == "lam" and value == np.inf)):
        return float(value)
    return float(_numbers(np.squeeze(value), (), verb, what))


def _numbers(value: Any, shape: tuple[int, ...], verb: str, what: str) -> Floats:
    try:
        array = np.asanyarray(value)
    except ValueError:  # ragged
        array = np.array(None)
    if array.dtype.kind not in "fiu" or array.shape != shape:
        numeric = array.dtype.kind in "fiu"
        got = f"shape {array.shape}" if numeric else f"{type(value).__name__} ({array.dtype})"
        wanted = f"{shape[0]} real numbers, one for each x" if shape else "one number"
        got = "None" if value is None else got
        raise FailedFit("wrong_shape", f"{verb} returned {got} for its {what}; expected {wanted}")
    numbers = np.array(array, dtype=float)
    if not np.isfinite(numbers).all() or np.ma.is_masked(array):
        raise FailedFit("non_finite", f"{verb} returned NaN, infinite or masked {what}")
    return numbers
