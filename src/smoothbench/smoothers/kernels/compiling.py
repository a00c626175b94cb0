"""How kernels are compiled and cached."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event

P = ParamSpec("P")
R = TypeVar("R")

_SMOOTHERS = "smoothbench.smoothers."

# Fusing a multiply and an add is the only liberty taken: the rest of fastmath would reorder sums.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """A piece of a kernel. Inlined, so that its loops unroll where the caller fixes their size."""
    return cast(Callable[P, R], numba.njit(forceinline=True, **_OPTIONS)(function))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first call, and keep the machine code on disk where there is a place for it."""
    # The name picks the cache file. numba would miss an edit to a callee in another file, and
    # racing processes can mix up variants of one closure that share a file.
    sizes = [str(cell.cell_contents) for cell in function.__closure__ or ()]
    function.__qualname__ = "_".join([function.__name__, *sizes, _callee_digest(function)])
    try:
        compiled = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install nor the home folder can be written to
        compiled = numba.njit(**_OPTIONS)(function)
    return cast(Callable[P, R], compiled)


def _callee_digest(function: Callable[..., Any]) -> str:
    """A hash of the function's file and of all the smoothers' files that it takes names from."""
    seen, waiting = {}, {function.__module__}
    while waiting:
        module = sys.modules[waiting.pop()]
        seen[module.__name__] = Path(str(module.__file__)).read_bytes()
        homes = {str(getattr(value, "__module__", "")) for value in vars(module).values()}
        waiting |= {name for name in homes if name.startswith(_SMOOTHERS)} - set(seen)
    return hashlib.sha256(b"".join(seen[name] for name in sorted(seen))).hexdigest()[:10]


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once. numba sends this event only when its cache misses."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        ours = str(compilation.data["dispatcher"].py_func.__module__).startswith(_SMOOTHERS)
        if ours and not self.shown:
            self.shown = True
            print("smoothbench: compiling kernels for their first use ...", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Notice())
